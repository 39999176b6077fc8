// A column with one value in every row can be replaced by that value, and orders nothing.
//
//     EVAL c = 1 | SORT c, a   =>   EVAL c = 1 | SORT a
#include "plan/rules/rule.h"

static Status replace_known_column(Optimizer *optimizer, const Expr **expr,
                                   UNUSED const void *state) {
    return expr_substitute_known(optimizer->arena, expr);
}

static Status drop_constant_keys(Optimizer *optimizer, Node *node) {
    while (node->kind == NODE_SORT) {
        SortKeyList *keys = &node->sort.keys;
        size_t kept = 0;
        for (size_t i = 0; i < keys->count; i++) {
            if (!keys->items[i].column->constant) {
                keys->items[kept++] = keys->items[i];
            }
        }
        optimizer->changed |= kept < keys->count;
        keys->count = kept;
        if (kept > 0) {
            break;
        }
        node_remove(node);
    }
    return STATUS_OK;
}

const Rule rule_propagate_constants = {.name = "propagate_constants",
                                       .rewrite_node = drop_constant_keys,
                                       .rewrite_expr = replace_known_column};
