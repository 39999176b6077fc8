// A source that can give its rows in order is read only until enough have passed the filter.
//
//     Scan | WHERE c | Top 5 by a   =>   Scan by a | WHERE c | LIMIT 5 | Top 5 by a
//
// Such a scan is sequential, so it is left to filters that the source can narrow its rows by.
#include "esqlake/delegate.h"
#include "plan/condition.h"
#include "plan/rules/rule.h"

static Status knows_conditions(Optimizer *optimizer, const FilterNode *filter, const ScanNode *scan,
                               bool *knows) {
    for (size_t i = 0; i < filter->conditions.count; i++) {
        ScanCondition condition;
        TRY(condition_from_expr(filter->conditions.items[i], scan, &optimizer->scratch,
                                &condition));
        *knows &= condition.predicate.kind != PREDICATE_UNKNOWN;
    }
    return STATUS_OK;
}

static Status delegate(Optimizer *optimizer, Node *node) {
    if (node->kind != NODE_TOP) {
        return STATUS_OK;
    }
    Node *rows = node->input;
    while (rows->kind == NODE_EVAL) {
        rows = rows->input;
    }
    Node *below = rows->kind == NODE_FILTER ? rows->input : rows;
    if (below->kind != NODE_SCAN || !below->scan.source->delegate) {
        return STATUS_OK;
    }
    ScanNode *scan = &below->scan;
    size_t count = node->sort.keys.count;
    ScanKey *keys;
    bool fits = true, can = false;
    TRY_ALLOC(keys = ARENA_ARRAY(optimizer->arena, ScanKey, count));
    for (size_t i = 0; i < count; i++) {
        SortKey key = node->sort.keys.items[i];
        keys[i] = (ScanKey){.descending = key.descending, .nulls_first = key.nulls_first};
        fits &= scan_find_field(scan, key.column, &keys[i].column);
    }
    TRY(rows == below ? STATUS_OK : knows_conditions(optimizer, &rows->filter, scan, &fits));
    if (fits) {
        TRY(scan->source->delegate->can_order(scan->source, keys, count, &can,
                                              optimizer->builder.error));
    }
    if (!can) {
        return STATUS_OK;
    }
    scan->order = keys;
    scan->order_count = count;
    optimizer->changed = true;
    Node limit = {.kind = NODE_LIMIT, .place = node->place, .limit.count = node->sort.count};
    return node_insert_above(optimizer->arena, rows, limit);
}

const Rule rule_delegate_top = {.name = "delegate_top", .rewrite_node = delegate};
