// How a file's tree of fields becomes columns: one for each leaf, and one for each whole map or
// variant.
#pragma once

#include "common/shape.h"
#include "leaf.h"

typedef enum {
    NODE_LEAF,
    NODE_STRUCT,
    NODE_LIST,    // its child is the element
    NODE_MAP,     // its children are the key and, mostly, the value
    NODE_VARIANT, // or one of its shredded parts; see variant_child()
} NodeKind;

// A field, without the wrapper groups that encode lists and maps.
typedef struct Node Node;
struct Node {
    NodeKind kind;
    Str name;
    int32_t id;
    uint8_t definition; // from this level on it is not null; a list or map has entries above it
    uint8_t repetition; // a further entry of a list or map has the level after this
    uint32_t first_leaf;
    uint32_t leaf_count;
    Node *children;
    size_t child_count;
    StructPlan *plan; // of a struct inside a map
};

typedef struct {
    Schema schema;
    LIST(const Node *) columns; // a leaf, map or variant for each field of the schema
    Leaf *leaves;               // in the order of a row group's chunks
    uint32_t leaf_count;
} Layout;

MUST_USE Status layout_build(Layout *layout, const SchemaElement *elements, size_t count,
                             bool binary_as_string, Arena *arena, Error *error);

// Applies the lines under PARQUET_TYPES_KEY. One that fits no string column is ignored, since other
// tools carry metadata over to files that they have changed.
void layout_mark_types(Layout *layout, Str lines);

// The child named `metadata`, `value` or `typed_value`; or NULL.
const Node *variant_child(const Node *variant, const char *name);

// Readies the maps, and follows the wishes of any table that the file belongs to.
MUST_USE Status layout_read_as(Layout *layout, const SourceConfig *config, Arena *arena,
                               Error *error);

// NULL for a map or variant.
static inline const Leaf *layout_leaf_of(const Layout *layout, uint32_t column) {
    const Node *node = layout->columns.items[column];
    return node->kind == NODE_LEAF ? &layout->leaves[node->first_leaf] : NULL;
}
