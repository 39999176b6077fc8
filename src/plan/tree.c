// Building and editing the logical tree.
#include "plan/tree.h"

Node *node_new(Arena *arena, Node node) {
    Node *made = ARENA_NEW(arena, Node);
    if (made) {
        *made = node;
    }
    return made;
}

Column *column_for(Arena *arena, Str name, const Expr *expr) {
    Column *column = ARENA_NEW(arena, Column);
    if (column) {
        *column = (Column){.name = name,
                           .type = expr->type,
                           .multivalued = expr->multivalued,
                           .constant = expr_known_value(expr)};
    }
    return column;
}

// Gives a list items of its own.
#define UNSHARE(arena, list)         \
    ((list).capacity = (list).count, \
     (list).items =                  \
         arena_copy(arena, (list).items, (list).count * sizeof(__typeof__(*(list).items))))

static bool unshare_lists(Arena *arena, Node *node) {
    switch (node->kind) {
    case NODE_SCAN:
        return UNSHARE(arena, node->scan.columns);
    case NODE_FILTER:
        return UNSHARE(arena, node->filter.conditions);
    case NODE_EVAL:
        return UNSHARE(arena, node->eval.assignments);
    case NODE_EXTRACT:
        node->extract.outputs =
            arena_copy(arena, node->extract.outputs,
                       node->extract.extractor->outputs.count * sizeof(Column *));
        return node->extract.outputs;
    case NODE_JOIN:
        return UNSHARE(arena, node->join.left_keys) && UNSHARE(arena, node->join.right_keys) &&
               UNSHARE(arena, node->join.added);
    case NODE_LIMIT_BY:
        return UNSHARE(arena, node->limit.keys);
    case NODE_SORT:
    case NODE_TOP:
        return UNSHARE(arena, node->sort.keys);
    case NODE_AGGREGATE:
        return UNSHARE(arena, node->aggregate.keys) && UNSHARE(arena, node->aggregate.aggregates);
    case NODE_UNION:
        return UNSHARE(arena, node->union_all.branches) && UNSHARE(arena, node->union_all.columns);
    default:
        return true; // no rule edits the lists of values
    }
}

Status node_copy(Arena *arena, const Node *node, Node **copy) {
    TRY_ALLOC(*copy = node_new(arena, *node));
    return unshare_lists(arena, *copy) ? STATUS_OK : STATUS_NO_MEMORY;
}

Status node_insert_above(Arena *arena, Node *node, Node parent) {
    TRY_ALLOC(parent.input = node_new(arena, *node));
    *node = parent;
    return STATUS_OK;
}

void node_swap_with_input(Node *node) {
    Node *below = node->input;
    Node upper = *node;
    upper.input = below->input;
    *node = *below;
    node->input = below;
    *below = upper;
}

size_t node_position(const NodeList *nodes, const Node *node) {
    size_t position = 0;
    while (position < nodes->count && nodes->items[position] != node) {
        position++;
    }
    return position;
}

// Lists each after those that it joins with.
static Status list_right_sides(const Node *node, Arena *arena, NodeList *sides) {
    if (node->input) {
        TRY(list_right_sides(node->input, arena, sides));
    }
    if (node->kind == NODE_JOIN && node_position(sides, node->join.right) == sides->count) {
        TRY(list_right_sides(node->join.right, arena, sides));
        TRY(LIST_PUSH(arena, sides, node->join.right));
    }
    for (size_t i = 0; node->kind == NODE_UNION && i < node->union_all.branches.count; i++) {
        TRY(list_right_sides(node->union_all.branches.items[i], arena, sides));
    }
    return STATUS_OK;
}

Status tree_list_roots(Node *root, Arena *arena, NodeList *roots) {
    NodeList sides = {0};
    TRY(list_right_sides(root, arena, &sides));
    TRY(LIST_PUSH(arena, roots, root));
    for (size_t i = sides.count; i-- > 0;) {
        TRY(LIST_PUSH(arena, roots, sides.items[i]));
    }
    return STATUS_OK;
}

Status tree_collect_columns(const Node *node, Arena *arena, ColumnList *columns) {
    for (;; node = node->input) {
        ColumnList made = {0};
        TRY(node_collect_makes(node, arena, &made));
        TRY(LIST_APPEND(arena, columns, &made));
        if (node_replaces_columns(node)) {
            return STATUS_OK;
        }
    }
}
