// A filter keeps the rows where all its conditions are true, so each term of an AND can be a
// condition of its own, which then moves on its own.
//
//     WHERE a AND b   =>   WHERE a, b          WHERE true   =>   nothing
#include "plan/rules/rule.h"

static bool is_final(const Expr *condition) {
    return expr_role(condition) != ROLE_AND && !expr_is_boolean(condition, true);
}

static Status add_terms(Arena *arena, const Expr *condition, ExprList *conditions) {
    if (is_final(condition)) {
        return LIST_PUSH(arena, conditions, condition);
    }
    for (size_t i = 0; i < condition->arg_count; i++) {
        TRY(add_terms(arena, condition->args[i], conditions));
    }
    return STATUS_OK;
}

static Status split(Optimizer *optimizer, Node *node) {
    while (node->kind == NODE_FILTER) {
        ExprList *conditions = &node->filter.conditions;
        size_t done = 0;
        while (done < conditions->count && is_final(conditions->items[done])) {
            done++;
        }
        if (done == conditions->count) {
            break;
        }
        ExprList terms = {0};
        for (size_t i = 0; i < conditions->count; i++) {
            TRY(add_terms(optimizer->arena, conditions->items[i], &terms));
        }
        *conditions = terms;
        optimizer->changed = true;
        if (terms.count == 0) {
            node_remove(node);
        }
    }
    return STATUS_OK;
}

const Rule rule_split_conditions = {.name = "split_conditions", .rewrite_node = split};
