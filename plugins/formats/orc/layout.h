// The file's tree of types, and the columns that it flattens to.
#pragma once

#include "common/shape.h"
#include "format.h"
#include "message.h"

typedef struct Node Node;
struct Node {
    uint32_t id; // ORC's column number: the node's place in a walk of the tree
    Kind kind;   // with varchar as string, and shapes as binary
    Type type;   // of a leaf's values; keyword for a map or union
    bool provisional;
    ReadAs reading;     // of a string or binary: as text, base64 or UUID
    int32_t iceberg_id; // or 0
    const StoredType *stored;
    const Node *parent;
    StructPlan *plan; // of a struct inside a map or union
};

typedef struct {
    Node *nodes;
    size_t node_count;
    Schema schema;
    LIST(Node *) columns; // the leaf, map or union behind each field
} Layout;

MUST_USE Status layout_build(Layout *layout, const StoredFooter *footer, bool binary_as_string,
                             Arena *arena, Error *error);

// Changes the node's type or reading, if the wish suits it.
void node_read_as(Node *node, ReadAs wish);

// Readies all that lies inside a map or union. The shape may be NULL.
MUST_USE Status layout_shape(Layout *layout, Node *node, const Shape *shape, Arena *arena,
                             Error *error);

static inline bool node_holds_strings(const Node *node) {
    return node->kind == KIND_STRING || node->kind == KIND_CHAR || node->kind == KIND_BINARY;
}

static inline bool node_is_json(const Node *node) {
    return node->kind == KIND_MAP || node->kind == KIND_UNION;
}

static inline bool node_is_timestamp(const Node *node) {
    return node->kind == KIND_TIMESTAMP || node->kind == KIND_INSTANT;
}
