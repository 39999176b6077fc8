// Sums of one integer with different constants added all follow from its sum and its count.
//
//     STATS SUM(x + 1), SUM(x + 2), ...
//       =>   STATS s = SUM(x), n = COUNT(x) BY edge = CASE(x is near the integers' ends, x)
//            | STATS SUM(CASE(edge IS NULL, s + 1 * n, (edge + 1) * n)), ...
//
// Near the ends an addition may overflow to null, so each value there is a group of its own.
#include "plan/rules/rule.h"

enum { FEWEST_SUMS = 8, LARGEST_SHIFT = 1 << 20 };

// The column of `x`, `x + c` or `x - c`; else NULL.
static const Expr *shifted_column(const Expr *call, int64_t *shift) {
    const Expr *term = call->args[0];
    Value constant = {0};
    if (strcmp(call->function->name, "sum") != 0 || term->type != TYPE_INTEGER) {
        return NULL;
    }
    bool subtracts = term->kind == EXPR_CALL && strcmp(term->function->name, "-") == 0;
    if (subtracts || (term->kind == EXPR_CALL && strcmp(term->function->name, "+") == 0)) {
        if (term->args[1]->type != TYPE_INTEGER || !expr_single_value(term->args[1], &constant)) {
            return NULL;
        }
        term = term->args[0];
    }
    *shift = subtracts ? -(int64_t)constant.int32 : constant.int32;
    bool fits = term->kind == EXPR_COLUMN && term->type == TYPE_INTEGER && !term->multivalued &&
                *shift > -LARGEST_SHIFT && *shift < LARGEST_SHIFT;
    return fits ? term : NULL;
}

static Status call(Optimizer *optimizer, const char *name, const Expr *first, const Expr *second,
                   const Expr **result) {
    return expr_call_named(&optimizer->builder, name, (const Expr *[]){first, second},
                           second ? 2 : 1, first->place, result);
}

static Status call_with(Optimizer *optimizer, const char *name, const Expr *first, int64_t number,
                        const Expr **result) {
    TRY(expr_literal(optimizer->arena, TYPE_INTEGER, &(Value){.int32 = (int32_t)number},
                     first->place, result));
    return call(optimizer, name, first, *result, result);
}

typedef struct {
    const Expr *edge;
    const Expr *sum;
    const Expr *count;
} Totals;

static Status add_totals(Optimizer *optimizer, const Expr *x, int64_t reach, Node *node,
                         Totals *totals) {
    Arena *arena = optimizer->arena;
    Node below = {.kind = NODE_AGGREGATE, .place = node->place};
    const Expr *high, *low, *made;
    TRY(call_with(optimizer, ">", x, INT32_MAX - reach, &high));
    TRY(call_with(optimizer, "<", x, INT32_MIN + reach, &low));
    TRY(call(optimizer, "or", high, low, &made));
    TRY(call(optimizer, "case", made, x, &made));
    TRY(assign_new_column(arena, STR("$edge"), made, &below.aggregate.keys, &totals->edge));
    TRY(call(optimizer, "sum", x, NULL, &made));
    TRY(assign_new_column(arena, STR("$sum"), made, &below.aggregate.aggregates, &totals->sum));
    TRY(call(optimizer, "count", x, NULL, &made));
    TRY(assign_new_column(arena, STR("$count"), made, &below.aggregate.aggregates, &totals->count));
    return node_insert_above(arena, node->input, below);
}

static Status sum_from_totals(Optimizer *optimizer, const Totals *totals, const Expr **sum) {
    int64_t shift = 0;
    ColumnMap at_edge = {0};
    const Expr *choice[3], *term = (*sum)->args[0];
    TRY(column_map_put(&at_edge, &optimizer->scratch, shifted_column(*sum, &shift)->column,
                       totals->edge));
    TRY(substitute_columns(optimizer, &term, &at_edge));
    TRY(call(optimizer, "is null", totals->edge, NULL, &choice[0]));
    TRY(call_with(optimizer, "*", totals->count, shift, &choice[1]));
    TRY(call(optimizer, "+", totals->sum, choice[1], &choice[1]));
    TRY(call(optimizer, "*", term, totals->count, &choice[2]));
    TRY(expr_call_named(&optimizer->builder, "case", choice, 3, term->place, &term));
    return call(optimizer, "sum", term, NULL, sum);
}

static Status factor(Optimizer *optimizer, Node *node) {
    AssignmentList *sums = &node->aggregate.aggregates;
    if (node->kind != NODE_AGGREGATE || node->aggregate.keys.count || sums->count < FEWEST_SUMS) {
        return STATUS_OK;
    }
    const Expr *x = NULL;
    int64_t reach = 0;
    for (size_t i = 0; i < sums->count; i++) {
        int64_t shift = 0;
        const Expr *column = shifted_column(sums->items[i].expr, &shift);
        if (!column || (x && column->column != x->column)) {
            return STATUS_OK;
        }
        x = column;
        reach = MAX(reach, MAX(shift, -shift));
    }
    Totals totals;
    TRY(add_totals(optimizer, x, reach, node, &totals));
    for (size_t i = 0; i < sums->count; i++) {
        TRY(sum_from_totals(optimizer, &totals, &sums->items[i].expr));
    }
    optimizer->changed = true;
    return STATUS_OK;
}

const Rule rule_factor_sums = {.name = "factor_sums", .rewrite_node = factor};
