// What a filter or limit does not read is computed after it, for the rows that are left.
//
//     EVAL a = f(x), b = g(y) | SORT a | LIMIT 5   =>   EVAL a = f(x) | Top 5 by a | EVAL b = g(y)
//
// The same holds for DISSECT, GROK and the join of INLINE STATS, which also yield a row for a row.
#include "plan/rules/rule.h"

static bool drops_rows(const Node *node) {
    return node->kind == NODE_FILTER || node->kind == NODE_LIMIT || node->kind == NODE_TOP ||
           node->kind == NODE_LIMIT_BY || node->kind == NODE_SAMPLE;
}

static Status defer_assignments(Optimizer *optimizer, Node *node, ColumnSet *needed) {
    Node *eval = node->input;
    AssignmentList *assignments = &eval->eval.assignments;
    for (size_t i = assignments->count; i-- > 0;) {
        if (column_set_has(needed, assignments->items[i].column)) {
            TRY(column_set_add_reads(needed, &optimizer->scratch, assignments->items[i].expr));
        }
    }
    AssignmentList deferred = {0};
    size_t kept = 0;
    for (size_t i = 0; i < assignments->count; i++) {
        if (column_set_has(needed, assignments->items[i].column)) {
            assignments->items[kept++] = assignments->items[i];
        } else {
            TRY(LIST_PUSH(optimizer->arena, &deferred, assignments->items[i]));
        }
    }
    assignments->count = kept;
    if (kept == 0) {
        node_remove(eval);
    }
    return assign_above(optimizer, node, deferred);
}

static Status defer_node(Optimizer *optimizer, Node *node, const ColumnSet *needed) {
    ColumnList made = {0};
    TRY(node_collect_makes(node->input, &optimizer->scratch, &made));
    for (size_t i = 0; i < made.count; i++) {
        if (column_set_has(needed, made.items[i])) {
            return STATUS_OK;
        }
    }
    node_swap_with_input(node);
    optimizer->changed = true;
    return STATUS_OK;
}

static Status defer(Optimizer *optimizer, Node *node) {
    const Node *input = node->input;
    if (!drops_rows(node) || !(input->kind == NODE_EVAL || input->kind == NODE_EXTRACT ||
                               (input->kind == NODE_JOIN && input->join.matches_groups))) {
        return STATUS_OK;
    }
    ColumnSet needed = {0};
    TRY(node_reads(optimizer, node, &needed));
    return input->kind == NODE_EVAL ? defer_assignments(optimizer, node, &needed)
                                    : defer_node(optimizer, node, &needed);
}

const Rule rule_defer_evals = {.name = "defer_evals", .rewrite_node = defer};
