#include "plan/pushdown.h"

#include "functions/aggregates/totals.h"
#include "plan/column_map.h"
#include "plan/condition.h"

// The first six are the skip methods, in the order of their bits.
const char *const physical_rule_names[] = {
    "skip_by_partition",
    "skip_by_statistics",
    "skip_by_page_index",
    "skip_by_dictionary",
    "skip_by_bloom_filter",
    "skip_by_query",
    "trust_full_matches",
    "answer_from_statistics",
    "limit_scan",
    "bound_scan_by_top",
    "fetch_late",
    "read_doc_values",
    "filter_source",
    "sift_groups",
    NULL,
};

// Past this, the winners lie in nearly every page anyway.
enum { MOST_ROWS_FETCHED = 10000 };

bool scan_find_field(const ScanNode *scan, const Column *column, uint32_t *field) {
    for (size_t i = 0; i < scan->columns.count; i++) {
        if (scan->columns.items[i].column == column) {
            *field = scan->columns.items[i].field;
            return true;
        }
    }
    return false;
}

static Status push_columns(const ScanNode *node, Arena *arena, ScanRequest *request) {
    uint32_t *fields;
    TRY_ALLOC(request->columns = fields = ARENA_ARRAY(arena, uint32_t, node->columns.count));
    for (size_t i = 0; i < node->columns.count; i++) {
        fields[request->column_count++] = node->columns.items[i].field;
    }
    request->wants_every_column = node->wants_every_column;
    request->order = node->order;
    request->order_count = node->order_count;
    return STATUS_OK;
}

static Status push_filter(const ExprList *conditions, const ScanNode *node, Arena *arena,
                          ScanStep *scan) {
    LIST(Predicate) known = {0};
    for (size_t i = 0; i < conditions->count; i++) {
        ScanCondition condition;
        TRY(condition_from_expr(conditions->items[i], node, arena, &condition));
        TRY(LIST_PUSH(arena, &scan->conditions, condition));
        if (condition.predicate.kind != PREDICATE_UNKNOWN) {
            TRY(LIST_PUSH(arena, &known, condition.predicate));
        }
    }
    if (known.count && scan->request.skip_methods) {
        Predicate *all;
        TRY_ALLOC(scan->request.filter = all = ARENA_NEW(arena, Predicate));
        *all =
            (Predicate){.kind = PREDICATE_AND, .children = known.items, .child_count = known.count};
    }
    return STATUS_OK;
}

// The first step after the scan that is not of one of these kinds.
static const Step *first_step_past(const StepList *steps, unsigned kinds) {
    size_t i = 1;
    while (kinds >> steps->items[i]->kind & 1) {
        i++;
    }
    return steps->items[i];
}

enum {
    KEEP_EVERY_ROW = 1 << STEP_EVAL | 1 << STEP_EXTRACT,
    TAKE_ROWS_SINGLY = KEEP_EVERY_ROW | 1 << STEP_FILTER | 1 << STEP_EXPAND | 1 << STEP_JOIN_PROBE,
};

static bool is_field_or_constant(const ScanNode *scan, const Expr *expr) {
    uint32_t field;
    return expr->kind == EXPR_CONSTANT ||
           (expr->kind == EXPR_COLUMN && scan_find_field(scan, expr->column, &field));
}

static bool statistics_may_answer(const ScanNode *scan, const AggregateNode *node) {
    for (size_t i = 0; i < node->keys.count; i++) {
        if (!is_field_or_constant(scan, node->keys.items[i].expr)) {
            return false;
        }
    }
    for (size_t i = 0; i < node->aggregates.count; i++) {
        const Expr *call = node->aggregates.items[i].expr;
        if (!call->aggregate->from_statistics || !is_field_or_constant(scan, call->args[0])) {
            return false;
        }
    }
    return true;
}

Status push_into_scan(const StepList *steps, const FilterNode *filter, const Context *context,
                      Arena *arena) {
    const ScanNode *node = &steps->items[0]->node->scan;
    ScanStep *scan = &steps->items[0]->scan;
    TRY(push_columns(node, arena, &scan->request));
    SkipMethod last = node->source->delegate ? SKIP_BY_QUERY : SKIP_BY_BLOOM_FILTER;
    for (unsigned bit = 0; 1U << bit <= last; bit++) {
        scan->request.skip_methods |= (unsigned)rule_enabled(context, physical_rule_names[bit])
                                      << bit;
    }
    if (filter) {
        TRY(push_filter(&filter->conditions, node, arena, scan));
    }
    scan->trusts_full_matches = rule_enabled(context, "trust_full_matches");

    const Step *next = first_step_past(steps, KEEP_EVERY_ROW);
    bool limited = next->kind == STEP_LIMIT && rule_enabled(context, "limit_scan");
    scan->request.limit = limited && !filter ? next->node->limit.count : COUNT_UNKNOWN;
    scan->request.rows_to_pass = limited ? next->node->limit.count : 0;

    next = steps->items[1];
    if (next->kind == STEP_AGGREGATE && statistics_may_answer(node, &next->node->aggregate) &&
        rule_enabled(context, "answer_from_statistics")) {
        scan->answers = next;
    }

    next = first_step_past(steps, TAKE_ROWS_SINGLY);
    if (next->kind == STEP_TOP && rule_enabled(context, "bound_scan_by_top") &&
        scan_find_field(node, next->node->sort.keys.items[0].column, &scan->bound_field)) {
        scan->bounded_by = next;
    }
    return STATUS_OK;
}

// The aggregate that makes a column, if a row adds at most one to it.
static const Assignment *count_behind(const AggregateNode *node, const Column *column) {
    for (size_t i = 0; i < node->aggregates.count; i++) {
        const Expr *call = node->aggregates.items[i].expr;
        if (node->aggregates.items[i].column == column &&
            (call->aggregate == &count_distinct_aggregate ||
             (call->aggregate == &count_aggregate && !call->args[0]->multivalued))) {
            return &node->aggregates.items[i];
        }
    }
    return NULL;
}

static void take_least_count(const AggregateNode *node, const Expr *condition,
                             AggregateStep *step) {
    Role role = expr_role(condition);
    Value limit;
    if ((role != ROLE_GREATER && role != ROLE_GREATER_EQUAL) ||
        condition->args[0]->kind != EXPR_COLUMN || condition->args[1]->type != TYPE_LONG ||
        !expr_single_value(condition->args[1], &limit)) {
        return;
    }
    const Assignment *count = count_behind(node, condition->args[0]->column);
    int64_t least = limit.int64 + (role == ROLE_GREATER && limit.int64 < INT64_MAX);
    if (count && least > MAX(step->least, 1)) {
        step->count = count;
        step->least = least;
    }
}

void push_into_aggregate(const StepList *steps, const Context *context) {
    const AggregateNode *node = &steps->items[0]->node->aggregate;
    AggregateStep *step = &steps->items[0]->aggregate;
    if (node->phase == AGGREGATE_PARTIAL || !node->keys.count ||
        !rule_enabled(context, "sift_groups")) {
        return;
    }
    const Step *next = first_step_past(steps, KEEP_EVERY_ROW);
    for (size_t i = 0; next->kind == STEP_FILTER && i < next->node->filter.conditions.count; i++) {
        take_least_count(node, next->node->filter.conditions.items[i], step);
    }
    next = first_step_past(steps, TAKE_ROWS_SINGLY);
    const SortKey *key = next->kind == STEP_TOP ? &next->node->sort.keys.items[0] : NULL;
    const Assignment *count = key && key->descending ? count_behind(node, key->column) : NULL;
    if (count && (!step->count || step->count == count)) {
        step->count = count;
        step->bounded_by = next;
    }
}

Status find_late_fetch(const Node *top, const ColumnList *needed, const Context *context,
                       Arena *arena, const Node **scan) {
    *scan = NULL;
    ColumnList read_anyway = {0};
    const Node *node = top;
    do {
        TRY(node_collect_reads(node, arena, &read_anyway));
        node = node->input;
    } while (node->kind == NODE_FILTER || node->kind == NODE_EVAL);
    if (node->kind != NODE_SCAN || !node->scan.source->random_access ||
        top->sort.count > MOST_ROWS_FETCHED || !rule_enabled(context, "fetch_late")) {
        return STATUS_OK;
    }
    for (size_t i = 0; i < needed->count && !*scan; i++) {
        uint32_t field;
        if (!columns_contain(&read_anyway, needed->items[i]) &&
            scan_find_field(&node->scan, needed->items[i], &field)) {
            *scan = node;
        }
    }
    return STATUS_OK;
}
