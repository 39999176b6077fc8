// Tests of one value against several constants become one test, which looks the value up once.
//
//     x == 1 OR y > 0 OR x IN (2, 3)   =>   x IN (1, 2, 3) OR y > 0
//     x != 1 AND x != 2                =>   NOT x IN (1, 2)
//
// The combined test stands where the first one stood, so the value is computed for the same rows.
#include "plan/rules/expr_table.h"
#include "plan/rules/rule.h"

// The test whose constants a term of the chain can give to a list; or NULL.
static const Expr *listable_test(const Expr *term, bool negated) {
    Role role = expr_role(term);
    if (negated && role == ROLE_NOT && expr_role(term->args[0]) == ROLE_IN) {
        return term->args[0];
    }
    if (role != (negated ? ROLE_NOT_EQUAL : ROLE_EQUAL)) {
        return !negated && role == ROLE_IN ? term : NULL;
    }
    const Expr *constant = term->args[1];
    bool fits = term->args[0]->kind != EXPR_CONSTANT && constant->kind == EXPR_CONSTANT &&
                !constant->multivalued && constant->type == term->args[0]->type;
    return fits ? term : NULL;
}

typedef struct {
    const Expr *first; // term of the chain
    ExprList args;     // of the IN, if `first` can be part of one
    size_t terms;
} Group;

typedef LIST(Group *) GroupList;

static Status group_terms(Arena *scratch, const Expr *chain, GroupList *groups) {
    ExprTable by_value = {0};
    for (size_t i = 0; i < chain->arg_count; i++) {
        const Expr *test = listable_test(chain->args[i], expr_role(chain) == ROLE_AND);
        ExprEntry *entry = &(ExprEntry){0};
        if (test) {
            TRY(expr_table_entry(&by_value, scratch, test->args[0], &entry));
        }
        Group *group = entry->value;
        if (!group) {
            TRY_ALLOC(entry->value = group = ARENA_NEW(scratch, Group));
            group->first = chain->args[i];
            TRY(LIST_PUSH(scratch, groups, group));
        }
        for (size_t j = group->terms > 0; test && j < test->arg_count; j++) {
            TRY(LIST_PUSH(scratch, &group->args, test->args[j]));
        }
        group->terms++;
    }
    return STATUS_OK;
}

static Status combine(Optimizer *optimizer, const Expr **expr, UNUSED const void *state) {
    const Expr *chain = *expr;
    GroupList groups = {0};
    if (expr_role(chain) == ROLE_AND || expr_role(chain) == ROLE_OR) {
        TRY(group_terms(&optimizer->scratch, chain, &groups));
    }
    if (groups.count == 0 || groups.count == chain->arg_count) {
        return STATUS_OK;
    }
    ExprList terms = {0};
    for (size_t i = 0; i < groups.count; i++) {
        const Group *group = groups.items[i];
        const Expr *term = group->first;
        if (group->terms > 1) {
            TRY(expr_call_named(&optimizer->builder, "in", group->args.items, group->args.count,
                                term->place, &term));
        }
        if (group->terms > 1 && expr_role(chain) == ROLE_AND) {
            const Expr *list = term;
            TRY(expr_call_named(&optimizer->builder, "not", &list, 1, list->place, &term));
        }
        TRY(LIST_PUSH(optimizer->arena, &terms, term));
    }
    return connect_conditions(optimizer, chain->function->name, &terms, chain->place, expr);
}

const Rule rule_combine_alternatives = {.name = "combine_alternatives", .rewrite_expr = combine};
