// A filter's cheap conditions go first, so that the dear ones see fewer rows and fewer strings are
// decoded. Only a condition that cannot warn moves ahead.
//
//     WHERE url LIKE "*x*", status == 500   =>   WHERE status == 500, url LIKE "*x*"
#include "plan/rules/rule.h"

typedef enum {
    COST_NUMBERS,
    COST_STRINGS,
    COST_ANY,
} Cost;

static Cost silent_cost(const Expr *expr) {
    Cost cost = expr_role(expr) == ROLE_LIKE              ? COST_ANY
                : type_storage(expr->type) == STORAGE_STR ? COST_STRINGS
                                                          : COST_NUMBERS;
    for (size_t i = 0; i < expr->arg_count; i++) {
        Cost of_argument = silent_cost(expr->args[i]);
        cost = MAX(cost, of_argument);
    }
    return cost;
}

static Status order(Optimizer *optimizer, Node *node) {
    if (node->kind != NODE_FILTER) {
        return STATUS_OK;
    }
    const ExprList *conditions = &node->filter.conditions;
    ExprList ordered = {0};
    for (Cost cost = COST_NUMBERS; cost <= COST_ANY; cost++) {
        for (size_t i = 0; i < conditions->count; i++) {
            const Expr *condition = conditions->items[i];
            if (cost == (expr_is_silent(condition) ? silent_cost(condition) : COST_ANY)) {
                optimizer->changed |= ordered.count != i;
                TRY(LIST_PUSH(optimizer->arena, &ordered, condition));
            }
        }
    }
    node->filter.conditions = ordered;
    return STATUS_OK;
}

const Rule rule_order_conditions = {.name = "order_conditions", .rewrite_node = order};
