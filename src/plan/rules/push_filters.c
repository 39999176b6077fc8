// A condition moves below whatever does not make the columns that it reads, until it reaches a
// scan, a limit or a sample.
//
//     EVAL b = f(a) | WHERE a > 0       =>   WHERE a > 0 | EVAL b = f(a)
//     STATS n = g(x) BY k | WHERE k > 0 =>   WHERE k > 0 | STATS n = g(x) BY k
//     FORK (x) (y) | WHERE c            =>   FORK (x | WHERE c) (y | WHERE c)
//
// A bucket, cast or comparison of a column goes along with its condition, since statistics can
// judge it.
//
// Not so for a multivalued k: the row [0, 1] is in the group 1, but fails k > 0. And a condition
// that can warn overtakes no other, since it would see more rows.
#include "expr/comparison.h"
#include "plan/rules/rule.h"
#include "plan/value_range.h"

static Status add_filter(Optimizer *optimizer, Node *above, Span place, ExprList conditions) {
    optimizer->changed = true;
    return node_insert_above(optimizer->arena, above,
                             (Node){.kind = NODE_FILTER, .place = place, .filter = {conditions}});
}

static Status merge_with_input(Optimizer *optimizer, Node *filter) {
    TRY(LIST_APPEND(optimizer->arena, &filter->input->filter.conditions,
                    &filter->filter.conditions));
    node_remove(filter);
    optimizer->changed = true;
    return STATUS_OK;
}

// Moves below the filter's input the conditions that read none of `blocked`, with `renamed`
// applied.
static Status push_below(Optimizer *optimizer, Node *filter, const ColumnSet *blocked,
                         const ColumnMap *renamed, bool only_silent) {
    ExprList *conditions = &filter->filter.conditions;
    ExprList pushed = {0};
    size_t kept = 0;
    for (size_t i = 0; i < conditions->count; i++) {
        const Expr *condition = conditions->items[i];
        if (expr_reads_any(condition, blocked) ||
            ((kept > 0 || only_silent) && !expr_is_silent(condition))) {
            conditions->items[kept++] = condition;
            continue;
        }
        if (renamed) {
            TRY(substitute_columns(optimizer, &condition, renamed));
        }
        TRY(LIST_PUSH(optimizer->arena, &pushed, condition));
    }
    conditions->count = kept;
    if (pushed.count > 0) {
        TRY(add_filter(optimizer, filter->input->input, filter->place, pushed));
    }
    if (kept == 0) {
        node_remove(filter);
    }
    return STATUS_OK;
}

// Below the aggregate a condition runs for each row, not each group, so it had better be cheap.
static Status push_below_aggregate(Optimizer *optimizer, Node *filter) {
    const AggregateNode *aggregate = &filter->input->aggregate;
    ColumnSet blocked = {0};
    ColumnMap renamed = {0};
    for (size_t i = 0; i < aggregate->aggregates.count; i++) {
        TRY(column_set_add(&blocked, &optimizer->scratch, aggregate->aggregates.items[i].column));
    }
    for (size_t i = 0; i < aggregate->keys.count; i++) {
        Assignment key = aggregate->keys.items[i];
        bool is_plain =
            (key.expr->kind == EXPR_COLUMN && !key.expr->multivalued) || range_column(key.expr);
        TRY(column_map_put(is_plain ? &renamed : &blocked, &optimizer->scratch, key.column,
                           key.expr));
    }
    return push_below(optimizer, filter, &blocked, &renamed, true);
}

static bool statistics_see_through(const Expr *expr) {
    if (range_column(expr)) {
        return true;
    }
    if (role_is_comparison(expr_role(expr))) {
        return expr->args[0]->kind == EXPR_COLUMN && expr->args[1]->kind == EXPR_CONSTANT;
    }
    return expr_role(expr) == ROLE_CAST && expr->args[0]->kind == EXPR_COLUMN &&
           type_in(expr->type, TYPES_STRING) && type_in(expr->args[0]->type, TYPES_STRING);
}

static Status push_below_maker(Optimizer *optimizer, Node *filter, const ColumnSet *made) {
    if (filter->input->kind != NODE_EVAL) {
        return push_below(optimizer, filter, made, NULL, false);
    }
    const AssignmentList *assignments = &filter->input->eval.assignments;
    ColumnSet blocked = {0};
    ColumnMap renamed = {0};
    for (size_t i = 0; i < assignments->count; i++) {
        Assignment each = assignments->items[i];
        bool goes_along = statistics_see_through(each.expr) && !expr_reads_any(each.expr, made);
        TRY(column_map_put(goes_along ? &renamed : &blocked, &optimizer->scratch, each.column,
                           each.expr));
    }
    return push_below(optimizer, filter, &blocked, &renamed, false);
}

static Status push_into_branch(Optimizer *optimizer, const Node *filter, Node *branch) {
    ColumnMap renamed = {0};
    for (size_t i = 0; i < branch->eval.assignments.count; i++) {
        Assignment assignment = branch->eval.assignments.items[i];
        TRY(column_map_put(&renamed, &optimizer->scratch, assignment.column, assignment.expr));
    }
    ExprList conditions = {0};
    for (size_t i = 0; i < filter->filter.conditions.count; i++) {
        const Expr *condition = filter->filter.conditions.items[i];
        TRY(substitute_columns(optimizer, &condition, &renamed));
        TRY(LIST_PUSH(optimizer->arena, &conditions, condition));
    }
    return add_filter(optimizer, branch->input, filter->place, conditions);
}

static bool reads_any(const ExprList *conditions, const ColumnSet *columns) {
    for (size_t i = 0; i < conditions->count; i++) {
        if (expr_reads_any(conditions->items[i], columns)) {
            return true;
        }
    }
    return false;
}

static Status push(Optimizer *optimizer, Node *node) {
    if (node->kind != NODE_FILTER) {
        return STATUS_OK;
    }
    while (node->input->kind == NODE_FILTER) {
        TRY(merge_with_input(optimizer, node));
    }
    const Node *input = node->input;
    if (node_keeps_rows(input) || input->kind == NODE_SORT) {
        ColumnSet made = {0};
        TRY(node_makes(optimizer, input, &made));
        if (reads_any(&node->filter.conditions, &made)) {
            return push_below_maker(optimizer, node, &made);
        }
        node_swap_with_input(node);
        optimizer->changed = true;
        return STATUS_OK;
    }
    if (input->kind == NODE_AGGREGATE && input->aggregate.keys.count > 0) {
        return push_below_aggregate(optimizer, node);
    }
    if (input->kind == NODE_UNION) {
        for (size_t i = 0; i < input->union_all.branches.count; i++) {
            TRY(push_into_branch(optimizer, node, input->union_all.branches.items[i]));
        }
        node_remove(node);
    }
    return STATUS_OK;
}

const Rule rule_push_filters = {.name = "push_filters", .rewrite_node = push};
