// Neighbouring EVALs are one, whose assignments other rules can then weigh together.
//
//     EVAL a = x | EVAL b = y   =>   EVAL a = x, b = y
#include "plan/rules/rule.h"

static Status append_bottom_up(Arena *arena, const Node *node, AssignmentList *merged,
                               Node **input) {
    if (node->input->kind == NODE_EVAL) {
        TRY(append_bottom_up(arena, node->input, merged, input));
    } else {
        *input = node->input;
    }
    TRY(LIST_APPEND(arena, merged, &node->eval.assignments));
    return STATUS_OK;
}

static Status merge(Optimizer *optimizer, Node *node) {
    if (node->kind != NODE_EVAL || node->input->kind != NODE_EVAL || optimizer->ends_branch) {
        return STATUS_OK;
    }
    AssignmentList merged = {0};
    TRY(append_bottom_up(optimizer->arena, node, &merged, &node->input));
    node->eval.assignments = merged;
    optimizer->changed = true;
    return STATUS_OK;
}

const Rule rule_merge_evals = {.name = "merge_evals", .rewrite_node = merge};
