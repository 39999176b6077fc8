// The first n rows out of a join, an expansion or a union come from the first n rows that go in, so
// a copy of the limit can stand below. So can a top-N whose keys are there already.
//
//     MV_EXPAND a | LIMIT 5   =>   LIMIT 5 | MV_EXPAND a | LIMIT 5
//     LIMIT 9 | LIMIT 5       =>   LIMIT 5
#include "plan/rules/rule.h"

static int64_t limit_of(const Node *node) {
    return node->kind == NODE_LIMIT ? node->limit.count
           : node->kind == NODE_TOP ? node->sort.count
                                    : INT64_MAX;
}

static int64_t most_rows(const Node *node) {
    int64_t most = INT64_MAX;
    for (; node->input; node = node->input) {
        most = MIN(most, limit_of(node));
        if (node->kind == NODE_EXPAND || node->kind == NODE_AGGREGATE ||
            (node->kind == NODE_JOIN && !node->join.matches_groups)) {
            return most;
        }
    }
    return node->kind == NODE_VALUES ? MIN(most, node->values.rows) : most;
}

// Copies the limit to above `target`. A top-N's keys pass through `renamed`, whose values are
// Exprs; one that is computed there stops it.
static Status copy_above(Optimizer *optimizer, const Node *limit, const ColumnMap *renamed,
                         Node *target) {
    if (most_rows(target) <= limit_of(limit)) {
        return STATUS_OK;
    }
    Node *copy;
    TRY(node_copy(optimizer->arena, limit, &copy));
    Column **key;
    for (size_t i = 0; (key = node_key(copy, i)); i++) {
        const Expr *below = column_map_get(renamed, *key);
        if (below && below->kind != EXPR_COLUMN) {
            return STATUS_OK;
        }
        *key = below ? below->column : *key;
    }
    optimizer->changed = true;
    return node_insert_above(optimizer->arena, target, *copy);
}

static Status push_into_branch(Optimizer *optimizer, const Node *limit, Node *branch) {
    ColumnMap renamed = {0};
    for (size_t i = 0; limit->kind == NODE_TOP && i < branch->eval.assignments.count; i++) {
        Assignment assignment = branch->eval.assignments.items[i];
        TRY(column_map_put(&renamed, &optimizer->scratch, assignment.column, assignment.expr));
    }
    return copy_above(optimizer, limit, &renamed, branch->input);
}

static Status push_below_input(Optimizer *optimizer, Node *limit) {
    ColumnSet made = {0};
    TRY(node_makes(optimizer, limit->input, &made));
    Column **key;
    for (size_t i = 0; (key = node_key(limit, i)); i++) {
        if (column_set_has(&made, *key)) {
            return STATUS_OK;
        }
    }
    return copy_above(optimizer, limit, &(ColumnMap){0}, limit->input->input);
}

static Status push(Optimizer *optimizer, Node *node) {
    while (node->kind == NODE_LIMIT && node->input->kind == NODE_LIMIT) {
        node->input->limit.count = MIN(node->input->limit.count, node->limit.count);
        node_remove(node);
        optimizer->changed = true;
    }
    if (node->kind != NODE_LIMIT && node->kind != NODE_TOP) {
        return STATUS_OK;
    }
    const Node *input = node->input;
    for (size_t i = 0; input->kind == NODE_UNION && i < input->union_all.branches.count; i++) {
        TRY(push_into_branch(optimizer, node, input->union_all.branches.items[i]));
    }
    return input->kind == NODE_EXPAND || input->kind == NODE_JOIN
               ? push_below_input(optimizer, node)
               : STATUS_OK;
}

const Rule rule_push_limits = {.name = "push_limits", .rewrite_node = push};
