#include "expr/comparison.h"

#include "data/convert.h"

enum { MAX_REPEATED_NODES = 100000 };

static const Function *mirrored(const Function *comparison) {
    switch (comparison->role) {
    case ROLE_LESS:
        return function_find(STR(">"));
    case ROLE_LESS_EQUAL:
        return function_find(STR(">="));
    case ROLE_GREATER:
        return function_find(STR("<"));
    case ROLE_GREATER_EQUAL:
        return function_find(STR("<="));
    default:
        return comparison;
    }
}

Status comparison_choose(const ExprBuilder *builder, Overload *comparison) {
    TRY(overload_choose(builder, comparison));
    const Expr *left = comparison->args[0];
    const Expr *right = comparison->args[1];
    if (left->kind == EXPR_CONSTANT && right->kind != EXPR_CONSTANT) {
        comparison->function = mirrored(comparison->function);
        left = comparison->args[1];
        right = comparison->args[0];
    }
    Value value;
    Value converted;
    if (left->type != right->type && expr_single_value(right, &value) &&
        value_convert_exactly(right->type, value, left->type, &converted)) {
        TRY(expr_literal(builder->arena, left->type, &converted, right->place, &right));
    }
    comparison->args[0] = left;
    comparison->args[1] = right;
    return overload_choose(builder, comparison);
}

Status comparison_split_list(const ExprBuilder *builder, Overload *in, ExprList *equalities) {
    const Function *equal = function_find(STR("=="));
    const Expr *value = in->args[0];
    bool worth_a_list = value->kind != EXPR_CONSTANT && in->arg_count > 2;
    size_t kept = 1;
    for (size_t i = 1; i < in->arg_count; i++) {
        const Expr *pair[] = {value, in->args[i]};
        Overload test = {.function = equal, .args = pair, .arg_count = 2, .place = in->place};
        TRY(comparison_choose(builder, &test));
        const Expr *item = test.args[1];
        if (worth_a_list && item->kind == EXPR_CONSTANT && !item->multivalued &&
            (item->type == value->type || item->type == TYPE_NULL)) {
            in->args[kept++] = item;
            continue;
        }
        const Expr *equality;
        TRY(expr_call(builder, equal, test.args, 2, NULL, in->place, &equality));
        TRY(LIST_PUSH(builder->arena, equalities, equality));
    }
    in->arg_count = kept;
    // Each equality repeats the value, so lists within lists would multiply.
    if (equalities->count * (expr_size(value) - 1) > MAX_REPEATED_NODES) {
        return FAIL_AT(builder->error, value->place,
                       "this expression is too large for such a list; compute it with EVAL first");
    }
    return STATUS_OK;
}
