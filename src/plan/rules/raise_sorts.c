// A filter that cannot move down to a sort lets the sort move up. Then fewer rows are sorted, and a
// LIMIT may be next.
//
//     SORT a | EVAL b = f(c) | WHERE b > 0   =>   EVAL b = f(c) | WHERE b > 0 | SORT a
#include "plan/rules/rule.h"

static Status raise_sort(Optimizer *optimizer, Node *node) {
    if (node->kind != NODE_FILTER) {
        return STATUS_OK;
    }
    Node *below = node->input;
    while (node_keeps_rows(below)) {
        below = below->input;
    }
    if (below->kind != NODE_SORT) {
        return STATUS_OK;
    }
    Node sort = *below;
    node_remove(below);
    optimizer->changed = true;
    return node_insert_above(optimizer->arena, node, sort);
}

const Rule rule_raise_sorts = {.name = "raise_sorts", .rewrite_node = raise_sort};
