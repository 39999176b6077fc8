// A sort goes when nothing sees its order. A later sort sees it only in its ties, and takes over
// its keys instead.
//
//     SORT a | STATS ...   =>   STATS ...          SORT a | SORT b   =>   SORT b, a
#include "plan/rules/rule.h"

static Status append_keys(Optimizer *optimizer, SortKeyList *keys, const SortKeyList *more) {
    for (size_t i = 0; i < more->count; i++) {
        size_t same = 0;
        while (same < keys->count && (keys->items[same].column != more->items[i].column ||
                                      keys->items[same].descending != more->items[i].descending)) {
            same++;
        }
        if (same == keys->count) {
            TRY(LIST_PUSH(optimizer->arena, keys, more->items[i]));
        }
    }
    return STATUS_OK;
}

static Status drop_below(Optimizer *optimizer, Node *node, bool order_is_seen) {
    SortKeyList *later_keys = NULL;
    while (node) {
        if (node->kind == NODE_SORT && (later_keys || !order_is_seen)) {
            if (later_keys) {
                TRY(append_keys(optimizer, later_keys, &node->sort.keys));
            }
            node_remove(node);
            optimizer->changed = true;
            continue;
        }
        for (size_t i = 0; node->kind == NODE_UNION && i < node->union_all.branches.count; i++) {
            TRY(drop_below(optimizer, node->union_all.branches.items[i], order_is_seen));
        }
        if (!node_keeps_rows(node) && node->kind != NODE_FILTER) {
            later_keys =
                node->kind == NODE_SORT || node->kind == NODE_TOP ? &node->sort.keys : NULL;
            order_is_seen = node->kind != NODE_AGGREGATE;
        }
        node = node->input;
    }
    return STATUS_OK;
}

static Status drop(Optimizer *optimizer) {
    for (size_t i = 0; i < optimizer->roots.count; i++) {
        TRY(drop_below(optimizer, optimizer->roots.items[i], true));
    }
    return STATUS_OK;
}

const Rule rule_drop_sorts = {.name = "drop_sorts", .rewrite_plan = drop};
