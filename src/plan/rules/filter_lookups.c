// A filter after LOOKUP JOIN that only tests the right side also narrows what the join holds. A row
// that loses its matches gets nulls instead, which the filter then drops.
//
//     LOOKUP JOIN r ON k | WHERE x > 0   =>   LOOKUP JOIN (r | WHERE x > 0) ON k | WHERE x > 0
//
// Not so for a condition that nulls pass, such as `x IS NULL`, or a right side that joins share.
#include "expr/comparison.h"
#include "plan/rules/rule.h"

static size_t count_joins_with(const Node *node, const Node *right) {
    size_t count = 0;
    for (; node; node = node->input) {
        count += node->kind == NODE_JOIN && node->join.right == right;
        for (size_t i = 0; node->kind == NODE_UNION && i < node->union_all.branches.count; i++) {
            count += count_joins_with(node->union_all.branches.items[i], right);
        }
    }
    return count;
}

static bool is_shared(const Optimizer *optimizer, const Node *right) {
    size_t count = 0;
    for (size_t i = 0; i < optimizer->roots.count; i++) {
        count += count_joins_with(optimizer->roots.items[i], right);
    }
    return count > 1;
}

// Whether it is null, and so not true, when all its columns are.
static bool passes_nulls_on(const Expr *expr) {
    Role role = expr_role(expr);
    if (role == ROLE_AND || role == ROLE_OR) {
        for (size_t i = 0; i < expr->arg_count; i++) {
            if (!passes_nulls_on(expr->args[i])) {
                return false;
            }
        }
        return true;
    }
    bool is_strict = role == ROLE_NOT || role == ROLE_IN || role == ROLE_LIKE ||
                     role == ROLE_STARTS_WITH || role_is_comparison(role);
    return is_strict ? passes_nulls_on(expr->args[0]) : expr->kind == EXPR_COLUMN;
}

// Puts the conditions first in the filter right above a scan, for the scan to take over.
static Status filter_scan(Optimizer *optimizer, Node *right, ExprList conditions) {
    while (right->input && !(right->kind == NODE_FILTER && right->input->kind == NODE_SCAN)) {
        right = right->input;
    }
    optimizer->changed = true;
    if (right->kind == NODE_SCAN) {
        Node filter = {.kind = NODE_FILTER, .place = right->place, .filter = {conditions}};
        return node_insert_above(optimizer->arena, right, filter);
    }
    TRY(LIST_APPEND(optimizer->arena, &conditions, &right->filter.conditions));
    right->filter.conditions = conditions;
    return STATUS_OK;
}

static Status filter_lookup(Optimizer *optimizer, Node *node) {
    const Node *join = node->input;
    if (node->kind != NODE_FILTER || join->kind != NODE_JOIN || join->join.matches_groups) {
        return STATUS_OK;
    }
    const Node *scan = join->join.right;
    while (scan->kind == NODE_FILTER || scan->kind == NODE_EVAL) {
        scan = scan->input;
    }
    if (scan->kind != NODE_SCAN) {
        return STATUS_OK;
    }
    ColumnSet scanned = {0};
    ExprList copies = {0};
    TRY(node_makes(optimizer, scan, &scanned));
    for (size_t i = 0; i < node->filter.conditions.count; i++) {
        const Expr *condition = node->filter.conditions.items[i];
        if (expr_reads_only(condition, &scanned) && expr_is_silent(condition) &&
            passes_nulls_on(condition)) {
            TRY(LIST_PUSH(optimizer->arena, &copies, condition));
        }
    }
    return copies.count && !is_shared(optimizer, join->join.right)
               ? filter_scan(optimizer, join->join.right, copies)
               : STATUS_OK;
}

const Rule rule_filter_lookups = {.name = "filter_lookups", .rewrite_node = filter_lookup};
