// Flattens AND and OR, drops their constants, and moves NOT inward, where statistics can judge it.
// All of this holds in three-valued logic.
//
//     a AND (b AND true)  =>  a AND b         NOT (a OR b)  =>  NOT a AND NOT b
//     a OR true           =>  true            NOT x < y     =>  x >= y, unless they may be NaN
//
// A multivalued boolean stays under its operator, which turns it into null.
#include "plan/rules/rule.h"

static const char *opposite(const Expr *expr) {
    static const char *const opposites[] = {
        [ROLE_IS_NULL] = "is not null", [ROLE_NOT_NULL] = "is null", [ROLE_EQUAL] = "!=",
        [ROLE_NOT_EQUAL] = "==",        [ROLE_LESS] = ">=",          [ROLE_LESS_EQUAL] = ">",
        [ROLE_GREATER] = "<=",          [ROLE_GREATER_EQUAL] = "<",
    };
    Role role = expr_role(expr);
    bool orders = role >= ROLE_LESS && role <= ROLE_GREATER_EQUAL;
    if (orders && (expr->args[0]->type == TYPE_DOUBLE || expr->args[1]->type == TYPE_DOUBLE)) {
        return NULL;
    }
    return role < COUNT_OF(opposites) ? opposites[role] : NULL;
}

static bool is_plain_boolean(const Expr *expr) {
    return expr->type == TYPE_BOOLEAN && !expr->multivalued;
}

static bool is_chain(const Expr *expr) {
    return expr_role(expr) == ROLE_AND || expr_role(expr) == ROLE_OR;
}

static bool absorbs_negation(const Expr *expr) {
    return is_chain(expr) || opposite(expr) ||
           (expr_role(expr) == ROLE_NOT && is_plain_boolean(expr->args[0]));
}

static Status negate(Optimizer *optimizer, const Expr *expr, const Expr **negation) {
    const ExprBuilder *builder = &optimizer->builder;
    if (!absorbs_negation(expr)) {
        return expr_call_named(builder, "not", &expr, 1, expr->place, negation);
    }
    if (expr_role(expr) == ROLE_NOT) {
        *negation = expr->args[0];
        return STATUS_OK;
    }
    if (!is_chain(expr)) {
        return expr_call_named(builder, opposite(expr), expr->args, expr->arg_count, expr->place,
                               negation);
    }
    const Expr **terms;
    TRY_ALLOC(terms = ARENA_ARRAY(optimizer->arena, const Expr *, expr->arg_count));
    for (size_t i = 0; i < expr->arg_count; i++) {
        TRY(negate(optimizer, expr->args[i], &terms[i]));
    }
    return expr_call_named(builder, expr_role(expr) == ROLE_AND ? "or" : "and", terms,
                           expr->arg_count, expr->place, negation);
}

static Status simplify_chain(Optimizer *optimizer, const Expr **expr) {
    const Expr *chain = *expr;
    bool neutral = expr_role(chain) == ROLE_AND;
    bool simpler = false;
    for (size_t i = 0; i < chain->arg_count; i++) {
        const Expr *term = chain->args[i];
        if (expr_is_boolean(term, !neutral)) {
            *expr = term;
            return STATUS_OK;
        }
        simpler |= expr_is_boolean(term, neutral) || expr_role(term) == expr_role(chain);
    }
    ExprList terms = {0};
    for (size_t i = 0; simpler && i < chain->arg_count; i++) {
        const Expr *term = chain->args[i];
        bool nested = expr_role(term) == expr_role(chain);
        size_t count = nested ? term->arg_count : !expr_is_boolean(term, neutral);
        for (size_t j = 0; j < count; j++) {
            TRY(LIST_PUSH(optimizer->arena, &terms, nested ? term->args[j] : term));
        }
    }
    if (terms.count == 0 || (terms.count == 1 && !is_plain_boolean(terms.items[0]))) {
        return STATUS_OK;
    }
    return connect_conditions(optimizer, chain->function->name, &terms, chain->place, expr);
}

static Status simplify(Optimizer *optimizer, const Expr **expr, UNUSED const void *state) {
    if (expr_role(*expr) == ROLE_NOT && absorbs_negation((*expr)->args[0])) {
        TRY(negate(optimizer, (*expr)->args[0], expr));
    }
    return is_chain(*expr) ? simplify_chain(optimizer, expr) : STATUS_OK;
}

const Rule rule_simplify_logic = {.name = "simplify_logic", .rewrite_expr = simplify};
