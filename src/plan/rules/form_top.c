// The first rows of a sort can be found without sorting the others.
//
//     SORT a | LIMIT 5   =>   Top 5 by a          Top 9 by a | LIMIT 5   =>   Top 5 by a
#include "plan/rules/rule.h"

static Status form(Optimizer *optimizer, Node *node) {
    Node *sort = node->input;
    if (node->kind != NODE_LIMIT || (sort->kind != NODE_SORT && sort->kind != NODE_TOP)) {
        return STATUS_OK;
    }
    int64_t count = node->limit.count;
    sort->sort.count = sort->kind == NODE_TOP ? MIN(sort->sort.count, count) : count;
    sort->kind = NODE_TOP;
    node_remove(node);
    optimizer->changed = true;
    return STATUS_OK;
}

const Rule rule_form_top = {.name = "form_top", .rewrite_node = form};
