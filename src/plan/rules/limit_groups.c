// STATS gives its groups in no order, so under a LIMIT any will do. It is told how many.
//
//     STATS ... BY k | LIMIT 10   =>   STATS ... BY k, for at least 10 groups | LIMIT 10
#include "plan/rules/rule.h"

static Status limit_groups(Optimizer *optimizer, Node *node) {
    Node *input = node->input;
    if (node->kind == NODE_LIMIT && input->kind == NODE_AGGREGATE && input->aggregate.keys.count) {
        input->aggregate.wanted_groups = node->limit.count;
        optimizer->changed = true;
    }
    return STATUS_OK;
}

const Rule rule_limit_groups = {.name = "limit_groups", .rewrite_node = limit_groups};
