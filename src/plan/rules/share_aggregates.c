// Equal aggregates are computed once.
//
//     STATS a = SUM(x), b = SUM(x) / 2   =>   STATS a = SUM(x) | EVAL b = a / 2
#include "plan/rules/expr_table.h"
#include "plan/rules/rule.h"

static Status share(Optimizer *optimizer, Node *node) {
    if (node->kind != NODE_AGGREGATE) {
        return STATUS_OK;
    }
    AssignmentList *aggregates = &node->aggregate.aggregates;
    ExprTable seen = {0};
    AssignmentList repeats = {0};
    size_t kept = 0;
    for (size_t i = 0; i < aggregates->count; i++) {
        Assignment aggregate = aggregates->items[i];
        ExprEntry *entry;
        TRY(expr_table_entry(&seen, &optimizer->scratch, aggregate.expr, &entry));
        if (entry->value) {
            TRY_ALLOC(aggregate.expr =
                          expr_column(optimizer->arena, entry->value, aggregate.expr->place));
            TRY(LIST_PUSH(optimizer->arena, &repeats, aggregate));
        } else {
            entry->value = aggregate.column;
            aggregates->items[kept++] = aggregate;
        }
    }
    aggregates->count = kept;
    return assign_above(optimizer, node, repeats);
}

const Rule rule_share_aggregates = {.name = "share_aggregates", .rewrite_node = share};
