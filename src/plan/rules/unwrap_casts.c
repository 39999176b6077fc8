// A cast that loses nothing need not be applied to a column that is only compared with constants.
// The constants take the column's type instead, and statistics can judge the comparison.
//
//     integer_column::long > 5   =>   integer_column > 5
//
// Not so long_column::double, which rounds, or date_column::date_nanos, which can fail.
#include "data/convert.h"
#include "expr/comparison.h"
#include "plan/rules/rule.h"

static bool is_lossless_cast(const Expr *expr) {
    if (expr_role(expr) != ROLE_CAST) {
        return false;
    }
    Type from = expr->args[0]->type;
    return (from == TYPE_INTEGER && (expr->type == TYPE_LONG || expr->type == TYPE_DOUBLE)) ||
           (from == TYPE_DATE && expr->type == TYPE_DATE_MICROS);
}

// Leaves `*narrowed` NULL unless the constant is exactly a value of that type.
static Status narrow(Optimizer *optimizer, const Expr *expr, Type type, const Expr **narrowed) {
    *narrowed = NULL;
    Value wide;
    Value value;
    if (!expr_single_value(expr, &wide) || !value_convert_exactly(expr->type, wide, type, &value)) {
        return STATUS_OK;
    }
    return expr_literal(optimizer->arena, type, &value, expr->place, narrowed);
}

static Status unwrap(Optimizer *optimizer, const Expr **expr, UNUSED const void *state) {
    const Expr *test = *expr;
    Role role = expr_role(test);
    if (!(role_is_comparison(role) || role == ROLE_IN) || !is_lossless_cast(test->args[0])) {
        return STATUS_OK;
    }
    const Expr **args;
    TRY_ALLOC(args = ARENA_ARRAY(optimizer->arena, const Expr *, test->arg_count));
    args[0] = test->args[0]->args[0];
    for (size_t i = 1; i < test->arg_count; i++) {
        TRY(narrow(optimizer, test->args[i], args[0]->type, &args[i]));
        if (!args[i]) {
            return STATUS_OK;
        }
    }
    return expr_call(&optimizer->builder, test->function, args, test->arg_count, NULL, test->place,
                     expr);
}

const Rule rule_unwrap_casts = {.name = "unwrap_casts", .rewrite_expr = unwrap};
