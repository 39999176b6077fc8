// Building and editing the logical tree. Edits happen in place, so whoever points at a node, even
// the joins that share it, sees the result.
#pragma once

#include "plan/logical.h"

// These return NULL when memory runs out.
MUST_USE Node *node_new(Arena *arena, Node node);
MUST_USE Column *column_for(Arena *arena, Str name, const Expr *expr);

// Copies one node and its lists. The copy has the same input, right side and branches.
MUST_USE Status node_copy(Arena *arena, const Node *node, Node **copy);

// `node` becomes `parent`, and what it was becomes that one's input.
MUST_USE Status node_insert_above(Arena *arena, Node *node, Node parent);

// `node` becomes its input.
static inline void node_remove(Node *node) {
    *node = *node->input;
}

void node_swap_with_input(Node *node);

// Lists the root and, once each, the right sides of joins; each before those that it joins with.
MUST_USE Status tree_list_roots(Node *root, Arena *arena, NodeList *roots);

// The list's count if the node is not in it.
size_t node_position(const NodeList *nodes, const Node *node);

// Whether only the node's own columns come out of it.
static inline bool node_replaces_columns(const Node *node) {
    return !node->input || node->kind == NODE_AGGREGATE;
}

// Appends the columns that come out of a node.
MUST_USE Status tree_collect_columns(const Node *node, Arena *arena, ColumnList *columns);

// The value that an expression has in every row, or NULL.
static inline const Vector *expr_known_value(const Expr *expr) {
    return expr->kind == EXPR_CONSTANT ? expr->constant
           : expr->kind == EXPR_COLUMN ? expr->column->constant
                                       : NULL;
}
