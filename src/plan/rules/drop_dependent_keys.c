// A key that follows from other keys splits no group, so it is computed once a group instead.
//
//     STATS ... BY a, b = a - 1, c = 5   =>   STATS ... BY a | EVAL b = a - 1, c = 5
//
// Not so where a multivalue is involved, or a double: 0.0 and -0.0 are one group but two texts. One
// key always stays, or an empty input would give a row.
#include "plan/rules/rule.h"

// What the EVAL right below assigns to each column.
static Status map_definitions(Optimizer *optimizer, const Node *input, ColumnMap *definitions) {
    for (size_t i = 0; input->kind == NODE_EVAL && i < input->eval.assignments.count; i++) {
        Assignment assignment = input->eval.assignments.items[i];
        TRY(column_map_put(definitions, &optimizer->scratch, assignment.column, assignment.expr));
    }
    return STATUS_OK;
}

static const Expr *definition_of(const ColumnMap *definitions, const Expr *key) {
    const Expr *definition =
        key->kind == EXPR_COLUMN ? column_map_get(definitions, key->column) : NULL;
    return definition ? definition : key;
}

// Maps each input column that is a key by itself to the first key that holds it.
static Status map_plain_keys(Optimizer *optimizer, const AssignmentList *keys,
                             const ColumnMap *definitions, ColumnMap *plain) {
    for (size_t i = 0; i < keys->count; i++) {
        const Expr *expr = definition_of(definitions, keys->items[i].expr);
        if (expr->kind == EXPR_COLUMN && !expr->multivalued && expr->type != TYPE_DOUBLE &&
            !column_map_get(plain, expr->column)) {
            const Expr *key;
            TRY_ALLOC(key = expr_column(optimizer->arena, keys->items[i].column, expr->place));
            TRY(column_map_put(plain, &optimizer->scratch, expr->column, key));
        }
    }
    return STATUS_OK;
}

static bool follows_from(const ColumnMap *plain, const Column *key, const Expr *expr) {
    const Expr *holder = expr->kind == EXPR_COLUMN ? column_map_get(plain, expr->column) : NULL;
    return !(holder && holder->column == key) && !expr->multivalued && expr_reads_only(expr, plain);
}

static Status drop(Optimizer *optimizer, Node *node) {
    if (node->kind != NODE_AGGREGATE || node->aggregate.keys.count < 2) {
        return STATUS_OK;
    }
    AssignmentList *keys = &node->aggregate.keys;
    ColumnMap definitions = {0};
    ColumnMap plain = {0};
    TRY(map_definitions(optimizer, node->input, &definitions));
    TRY(map_plain_keys(optimizer, keys, &definitions, &plain));

    AssignmentList dependent = {0};
    size_t kept = 0;
    for (size_t i = 0; i < keys->count; i++) {
        Assignment key = keys->items[i];
        const Expr *expr = definition_of(&definitions, key.expr);
        if (dependent.count + 1 < keys->count && follows_from(&plain, key.column, expr)) {
            TRY(substitute_columns(optimizer, &expr, &plain));
            TRY(LIST_PUSH(optimizer->arena, &dependent, (Assignment){key.column, expr}));
        } else {
            keys->items[kept++] = key;
        }
    }
    keys->count = kept;
    return assign_above(optimizer, node, dependent);
}

const Rule rule_drop_dependent_keys = {.name = "drop_dependent_keys", .rewrite_node = drop};
