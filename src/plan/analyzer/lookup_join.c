// LOOKUP JOIN. After ON stand the names of keys that both sides have, or conditions over names
// that only one side has. Equalities between the sides become keys too.
#include "data/convert.h"
#include "plan/analyzer/analysis.h"
#include "plan/column_map.h"

typedef struct {
    Environment environment; // over the left side
    Relation *left;
    Relation right;
    ColumnSet right_columns;
    Scope added; // the right side's names, but for shared keys
    JoinNode node;
    ExprList conditions;
} Lookup;

static Status intercept_right_name(Environment *self, const Syntax *syntax, const Expr **expr) {
    const Lookup *lookup = (const Lookup *)self;
    Column *column =
        syntax->kind == SYNTAX_NAME ? scope_find(&lookup->right.scope, syntax->name) : NULL;
    if (!column) {
        return STATUS_OK;
    }
    if (scope_find(self->scope, syntax->name)) {
        return FAIL_AT(self->analyzer->error, syntax->place,
                       "both sides of the join have a column [%.*s]; RENAME the left one first",
                       STR_ARGS(syntax->name));
    }
    TRY_ALLOC(*expr = expr_column(self->analyzer->arena, column, syntax->place));
    return STATUS_OK;
}

static Status add_key(Analyzer *analyzer, Relation *side, const Expr *expr, Type type,
                      ColumnList *keys) {
    Column *key;
    TRY(expr_convert(&analyzer->builder, expr, type, &expr));
    TRY(relation_compute(analyzer, side, analyzer_text(analyzer, expr->place), expr, &key));
    return LIST_PUSH(analyzer->arena, keys, key);
}

static Status add_key_pair(Lookup *lookup, const Expr *left, const Expr *right, Span place) {
    Analyzer *analyzer = lookup->environment.analyzer;
    Type type;
    if (!type_unify(left->type, right->type, &type)) {
        Status status =
            FAIL_AT(analyzer->error, place,
                    "this key is %s on the left side of the join but %s on the right; cast it "
                    "with EVAL first",
                    type_name(left->type), type_name(right->type));
        return expr_blame_text(left->type == TYPE_KEYWORD ? left : right, status, analyzer->error);
    }
    TRY(add_key(analyzer, lookup->left, left, type, &lookup->node.left_keys));
    return add_key(analyzer, &lookup->right, right, type, &lookup->node.right_keys);
}

static Status add_shared_key(Lookup *lookup, const Syntax *name) {
    Analyzer *analyzer = lookup->environment.analyzer;
    const Expr *left;
    const Expr *right;
    TRY(error_prefix(analyzer->error, analyze_expr(analyzer, &lookup->left->scope, name, &left),
                     "left side of the join"));
    TRY(error_prefix(analyzer->error, analyze_expr(analyzer, &lookup->right.scope, name, &right),
                     "right side of the join"));
    scope_drop(&lookup->added, name->name);
    return add_key_pair(lookup, left, right, name->place);
}

static Status add_condition(Lookup *lookup, const Expr *condition) {
    Analyzer *analyzer = lookup->environment.analyzer;
    const ColumnSet *right = &lookup->right_columns;
    if (expr_role(condition) == ROLE_AND) {
        for (size_t i = 0; i < condition->arg_count; i++) {
            TRY(add_condition(lookup, condition->args[i]));
        }
        return STATUS_OK;
    }
    if (expr_reads_only(condition, right)) {
        Node filter = {.kind = NODE_FILTER, .place = condition->place};
        TRY(LIST_PUSH(analyzer->arena, &filter.filter.conditions, condition));
        return relation_add(analyzer, &lookup->right, filter);
    }
    for (size_t i = 0; expr_role(condition) == ROLE_EQUAL && i < 2; i++) {
        const Expr *one = condition->args[i];
        const Expr *other = condition->args[1 - i];
        Type type;
        if (!expr_reads_any(one, right) && expr_reads_any(other, right) &&
            expr_reads_only(other, right) && type_unify(one->type, other->type, &type)) {
            return add_key_pair(lookup, one, other, condition->place);
        }
    }
    return LIST_PUSH(analyzer->arena, &lookup->conditions, condition);
}

static Status analyze_on(Lookup *lookup, const Syntax *syntax) {
    if (syntax->kind == SYNTAX_NAME) {
        return add_shared_key(lookup, syntax);
    }
    Analyzer *analyzer = lookup->environment.analyzer;
    const Expr *condition;
    TRY(analyze_in(&lookup->environment, syntax, &condition));
    TRY(check_condition(analyzer, condition, syntax->place));
    TRY(expr_cast(&analyzer->builder, condition, TYPE_BOOLEAN, syntax->place, &condition));
    return add_condition(lookup, condition);
}

Status analyze_lookup_join(Analyzer *analyzer, const Command *command, Relation *relation) {
    Lookup lookup = {.environment = {analyzer, &relation->scope, intercept_right_name},
                     .left = relation};
    // Any column of the right side may hide one of the left.
    TRY(analyze_scan(analyzer, command, (ListingHint){0}, true, &lookup.right));
    TRY(scope_extend(&lookup.added, analyzer->arena, &lookup.right.scope));
    FOR_EACH_NAME (&lookup.right.scope, entry) {
        TRY(column_set_add(&lookup.right_columns, analyzer->arena, entry->column));
    }
    for (size_t i = 0; i < command->keys.count; i++) {
        TRY(analyze_on(&lookup, command->keys.items[i].value));
    }

    JoinNode *join = &lookup.node;
    const ExprList *conditions = &lookup.conditions;
    join->right = lookup.right.node;
    join->condition = conditions->count ? conditions->items[0] : NULL;
    if (conditions->count > 1) {
        TRY(expr_call_named(&analyzer->builder, "and", conditions->items, conditions->count,
                            command->place, &join->condition));
    }
    TRY(list_distinct_columns(analyzer, &lookup.added, &join->added));
    TRY(scope_extend(&relation->scope, analyzer->arena, &lookup.added));
    return relation_add(analyzer, relation,
                        (Node){.kind = NODE_JOIN, .place = command->place, .join = *join});
}
