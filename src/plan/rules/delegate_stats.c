// A source that can group its own rows gives partial states, and the aggregate merges them.
//
//     Scan | WHERE c | STATS COUNT(*), AVG(x) BY BUCKET(t, 1 month)
//       =>   Scan of (day of t, rows, sum, count) where c
//            | STATS SUM(rows), s = SUM(sum), n = SUM(count) BY BUCKET(t, 1 month) | EVAL s / n
//
// Not so for a sum of doubles, whose rounding depends on the order of adding.
#include "esqlake/delegate.h"
#include "functions/dates/grid.h"
#include "plan/condition.h"
#include "plan/rules/rule.h"

typedef struct {
    Optimizer *optimizer;
    const ScanNode *scan;
    Span place;
    bool fits;
    Summary summary;
    ColumnList columns; // of the summary
    AssignmentList merges;
    AssignmentList averages;
} Rewrite;

static Status add_filter(Rewrite *rewrite, const ExprList *conditions) {
    Arena *arena = rewrite->optimizer->arena;
    Predicate *all;
    TRY_ALLOC(all = ARENA_ARRAY(arena, Predicate, conditions->count + 1));
    for (size_t i = 0; i < conditions->count; i++) {
        ScanCondition condition;
        TRY(condition_from_expr(conditions->items[i], rewrite->scan, arena, &condition));
        rewrite->fits &= condition.equivalent;
        all[i + 1] = condition.predicate;
    }
    *all =
        (Predicate){.kind = PREDICATE_AND, .children = all + 1, .child_count = conditions->count};
    rewrite->summary.filter = all;
    return STATUS_OK;
}

// The longest step from 1970 that no bucket's border falls within; or 0.
static int64_t step_within(const TimeGrid *grid) {
    int64_t step = grid->months ? grid->ticks_per_second * SECONDS_PER_DAY : grid->ticks;
    for (int64_t rest = grid->months ? 0 : grid->origin; rest;) {
        int64_t remainder = step % rest;
        step = rest;
        rest = remainder;
    }
    return grid->zone ? 0 : MAX(step, -step);
}

static Status add_key(Rewrite *rewrite, const Expr *expr) {
    SummaryKey key = {0};
    if (expr->kind == EXPR_CONSTANT) {
        return STATUS_OK;
    }
    if (expr->type == TYPE_DATE && expr->kind == EXPR_CALL && expr->rounds_down_by > 0) {
        key.step = step_within(expr->bound);
        rewrite->fits &= key.step > 0;
        expr = expr->args[expr->args[0]->type != TYPE_DATE];
    }
    rewrite->fits &= expr->kind == EXPR_COLUMN &&
                     !columns_contain(&rewrite->columns, expr->column) &&
                     scan_find_field(rewrite->scan, expr->column, &key.column);
    TRY(LIST_PUSH(rewrite->optimizer->arena, &rewrite->columns, expr->column));
    return LIST_PUSH(rewrite->optimizer->arena, &rewrite->summary.keys, key);
}

// Asks for a measure, and merges it into `*result`, which is made if it is NULL.
static Status add_measure(Rewrite *rewrite, Measure measure, Type type, Column **result) {
    static const char *const names[] = {"rows", "count", "sum", "min", "max"};
    Arena *arena = rewrite->optimizer->arena;
    Column *partial;
    const Expr *input, *merge;
    TRY_ALLOC(partial = ARENA_NEW(arena, Column));
    *partial = (Column){.name = str_from(names[measure.kind]), .type = type};
    TRY(LIST_PUSH(arena, &rewrite->columns, partial));
    TRY(LIST_PUSH(arena, &rewrite->summary.measures, measure));
    TRY_ALLOC(input = expr_column(arena, partial, rewrite->place));
    TRY(expr_call_named(&rewrite->optimizer->builder, names[MAX(measure.kind, MEASURE_SUM)], &input,
                        1, rewrite->place, &merge));
    TRY_ALLOC(*result = *result ? *result : column_for(arena, partial->name, merge));
    rewrite->fits &= (*result)->type == merge->type;
    return LIST_PUSH(arena, &rewrite->merges, (Assignment){*result, merge});
}

static Status add_average(Rewrite *rewrite, uint32_t field, Column *result) {
    const ExprBuilder *builder = &rewrite->optimizer->builder;
    const Expr *operands[2], *quotient;
    for (size_t i = 0; i < 2; i++) {
        Column *total = NULL;
        TRY(add_measure(rewrite, (Measure){i ? MEASURE_COUNT : MEASURE_SUM, field}, TYPE_LONG,
                        &total));
        TRY_ALLOC(operands[i] = expr_column(builder->arena, total, rewrite->place));
        TRY(expr_convert(builder, operands[i], TYPE_DOUBLE, &operands[i]));
    }
    TRY(expr_call_named(builder, "/", operands, 2, rewrite->place, &quotient));
    return LIST_PUSH(builder->arena, &rewrite->averages, (Assignment){result, quotient});
}

static Status add_aggregate(Rewrite *rewrite, Assignment aggregate) {
    Str name = str_from(aggregate.expr->function->name);
    const Expr *input = aggregate.expr->args[0];
    Measure measure = {0};
    Value ignored;
    if (str_is(name, "count") && expr_single_value(input, &ignored)) {
        return add_measure(rewrite, measure, TYPE_LONG, &aggregate.column);
    }
    bool is_whole = input->type == TYPE_INTEGER || input->type == TYPE_LONG;
    if (input->kind == EXPR_COLUMN &&
        scan_find_field(rewrite->scan, input->column, &measure.column)) {
        if (str_is(name, "count") || (str_is(name, "sum") && is_whole)) {
            measure.kind = str_is(name, "sum") ? MEASURE_SUM : MEASURE_COUNT;
            return add_measure(rewrite, measure, TYPE_LONG, &aggregate.column);
        }
        if (str_is(name, "min") || str_is(name, "max")) {
            measure.kind = str_is(name, "min") ? MEASURE_MIN : MEASURE_MAX;
            return add_measure(rewrite, measure, input->type, &aggregate.column);
        }
        if (str_is(name, "avg") && is_whole) {
            return add_average(rewrite, measure.column, aggregate.column);
        }
    }
    rewrite->fits = false;
    return STATUS_OK;
}

static Status read_summary(Rewrite *rewrite, Source *summary, Node *node) {
    Arena *arena = rewrite->optimizer->arena;
    ScanNode scan = {.source = summary};
    const char *label;
    TRY_ALLOC(label = arena_printf(arena, "groups of %.*s", STR_ARGS(rewrite->scan->label)));
    scan.label = str_from(label);
    for (uint32_t i = 0; i < rewrite->columns.count; i++) {
        TRY(LIST_PUSH(arena, &scan.columns, (ScanColumn){rewrite->columns.items[i], i}));
    }
    TRY_ALLOC(node->input =
                  node_new(arena, (Node){.kind = NODE_SCAN, .place = node->place, .scan = scan}));
    node->aggregate.aggregates = rewrite->merges;
    rewrite->optimizer->changed = true;
    return assign_above(rewrite->optimizer, node, rewrite->averages);
}

static Status delegate(Optimizer *optimizer, Node *node) {
    if (node->kind != NODE_AGGREGATE) {
        return STATUS_OK;
    }
    const Node *rows = node->input;
    const Node *below = rows->kind == NODE_FILTER ? rows->input : rows;
    if (below->kind != NODE_SCAN || !below->scan.source->delegate) {
        return STATUS_OK;
    }
    Rewrite rewrite = {optimizer, &below->scan, node->place, .fits = true};
    TRY(rows == below ? STATUS_OK : add_filter(&rewrite, &rows->filter.conditions));
    for (size_t i = 0; i < node->aggregate.keys.count && rewrite.fits; i++) {
        TRY(add_key(&rewrite, node->aggregate.keys.items[i].expr));
    }
    for (size_t i = 0; i < node->aggregate.aggregates.count && rewrite.fits; i++) {
        TRY(add_aggregate(&rewrite, node->aggregate.aggregates.items[i]));
    }
    // With only constant keys, no rows make no group, but a summary would have one.
    rewrite.fits &= rewrite.summary.keys.count || !node->aggregate.keys.count;
    Source *source = below->scan.source, *summary = NULL;
    if (rewrite.fits) {
        TRY(source->delegate->summarize(source, &rewrite.summary, &summary,
                                        optimizer->builder.error));
    }
    return summary ? read_summary(&rewrite, summary, node) : STATUS_OK;
}

const Rule rule_delegate_stats = {.name = "delegate_stats", .rewrite_node = delegate};
