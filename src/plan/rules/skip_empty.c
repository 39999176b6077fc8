// What can let no row through needs no input.
//
//     FROM a | ... | WHERE false   =>   no rows          FROM a | ... | LIMIT 0   =>   no rows
#include "plan/rules/rule.h"

static bool passes_nothing(const Node *node) {
    for (size_t i = 0; node->kind == NODE_FILTER && i < node->filter.conditions.count; i++) {
        const Expr *condition = node->filter.conditions.items[i];
        if (expr_is_boolean(condition, false) || expr_is_null(condition)) {
            return true;
        }
    }
    return ((node->kind == NODE_LIMIT || node->kind == NODE_LIMIT_BY) && node->limit.count == 0) ||
           (node->kind == NODE_TOP && node->sort.count == 0);
}

static Status skip(Optimizer *optimizer, Node *node) {
    if (!passes_nothing(node)) {
        return STATUS_OK;
    }
    ValuesNode empty = {0};
    TRY(tree_collect_columns(node, optimizer->arena, &empty.columns));
    TRY_ALLOC(empty.vectors = ARENA_ARRAY(optimizer->arena, const Vector *, empty.columns.count));
    for (size_t i = 0; i < empty.columns.count; i++) {
        TRY_ALLOC(empty.vectors[i] =
                      vector_constant(empty.columns.items[i]->type, NULL, 0, optimizer->arena));
    }
    *node = (Node){.kind = NODE_VALUES, .place = node->place, .values = empty};
    optimizer->changed = true;
    return STATUS_OK;
}

const Rule rule_skip_empty = {.name = "skip_empty", .rewrite_node = skip};
