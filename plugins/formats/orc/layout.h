// The file's tree of types, and the columns that it flattens to.
#pragma once

#include "format.h"
#include "message.h"

typedef struct Node Node;
struct Node {
    uint32_t id; // ORC's column number: the node's place in a walk of the tree
    Kind kind;   // with varchar as string, and shapes as binary
    Type type;   // of a leaf's values; keyword for a map or union
    bool provisional;
    int64_t iceberg_id; // or -1
    const StoredType *stored;
    const Node *parent;
};

typedef struct {
    Node *nodes;
    size_t node_count;
    Schema schema;
    LIST(Node *) columns; // the leaf, map or union behind each field
} Layout;

MUST_USE Status layout_build(Layout *layout, const StoredFooter *footer, Arena *arena,
                             Error *error);

static inline bool node_is_json(const Node *node) {
    return node->kind == KIND_MAP || node->kind == KIND_UNION;
}

static inline bool node_is_timestamp(const Node *node) {
    return node->kind == KIND_TIMESTAMP || node->kind == KIND_INSTANT;
}
