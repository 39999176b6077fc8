// What each kind of node reads and makes.
#include "plan/logical.h"

#include "plan/column_map.h"

const char *node_kind_name(NodeKind kind) {
    static const char *const names[NODE_KIND_COUNT] = {
        [NODE_SCAN] = "Scan",         [NODE_VALUES] = "Values",       [NODE_FILTER] = "Filter",
        [NODE_EVAL] = "Eval",         [NODE_EXTRACT] = "Extract",     [NODE_EXPAND] = "Expand",
        [NODE_SAMPLE] = "Sample",     [NODE_OFFSET] = "Offset",       [NODE_JOIN] = "Join",
        [NODE_LIMIT] = "Limit",       [NODE_LIMIT_BY] = "LimitBy",    [NODE_SORT] = "Sort",
        [NODE_TOP] = "Top",           [NODE_AGGREGATE] = "Aggregate", [NODE_UNION] = "Union",
        [NODE_EXCHANGE] = "Exchange",
    };
    return names[kind];
}

static const Expr **assigned_expr(AssignmentList *list, size_t index) {
    return index < list->count ? &list->items[index].expr : NULL;
}

const Expr **node_expr(Node *node, size_t index) {
    switch (node->kind) {
    case NODE_FILTER:
        return index < node->filter.conditions.count ? &node->filter.conditions.items[index] : NULL;
    case NODE_EVAL:
        return assigned_expr(&node->eval.assignments, index);
    case NODE_EXTRACT:
        return index == 0 ? &node->extract.text : NULL;
    case NODE_JOIN:
        return index == 0 && node->join.condition ? &node->join.condition : NULL;
    case NODE_AGGREGATE:
        return index < node->aggregate.keys.count
                   ? assigned_expr(&node->aggregate.keys, index)
                   : assigned_expr(&node->aggregate.aggregates, index - node->aggregate.keys.count);
    default:
        return NULL;
    }
}

Column **node_key(Node *node, size_t index) {
    switch (node->kind) {
    case NODE_EXPAND:
        return index == 0 ? &node->expand.from : NULL;
    case NODE_JOIN:
        return index < node->join.left_keys.count ? &node->join.left_keys.items[index] : NULL;
    case NODE_LIMIT_BY:
        return index < node->limit.keys.count ? &node->limit.keys.items[index] : NULL;
    case NODE_SORT:
    case NODE_TOP:
        return index < node->sort.keys.count ? &node->sort.keys.items[index].column : NULL;
    default:
        return NULL;
    }
}

// Appends columns to a list, each at most once.
typedef struct {
    Arena *arena;
    ColumnList *list;
    ColumnSet seen;
} Collector;

static Status collect(Collector *collector, Column *column) {
    if (!column || column_set_has(&collector->seen, column)) {
        return STATUS_OK;
    }
    TRY(column_set_add(&collector->seen, collector->arena, column));
    return LIST_PUSH(collector->arena, collector->list, column);
}

static Status collect_all(Collector *collector, Column *const *columns, size_t count) {
    for (size_t i = 0; i < count; i++) {
        TRY(collect(collector, columns[i]));
    }
    return STATUS_OK;
}

static Status collect_assigned(Collector *collector, const AssignmentList *assignments) {
    for (size_t i = 0; i < assignments->count; i++) {
        TRY(collect(collector, assignments->items[i].column));
    }
    return STATUS_OK;
}

static Status collect_read(Collector *collector, const Expr *expr) {
    if (expr->kind == EXPR_COLUMN) {
        return collect(collector, expr->column);
    }
    for (size_t i = 0; i < expr->arg_count; i++) {
        TRY(collect_read(collector, expr->args[i]));
    }
    return STATUS_OK;
}

static Status collect_made(Collector *collector, const Node *node) {
    switch (node->kind) {
    case NODE_SCAN:
        for (size_t i = 0; i < node->scan.columns.count; i++) {
            TRY(collect(collector, node->scan.columns.items[i].column));
        }
        return STATUS_OK;
    case NODE_VALUES:
        return collect_all(collector, node->values.columns.items, node->values.columns.count);
    case NODE_EVAL:
        return collect_assigned(collector, &node->eval.assignments);
    case NODE_EXTRACT:
        return collect_all(collector, node->extract.outputs,
                           node->extract.extractor->outputs.count);
    case NODE_EXPAND:
        return collect(collector, node->expand.to);
    case NODE_JOIN:
        return collect_all(collector, node->join.added.items, node->join.added.count);
    case NODE_AGGREGATE:
        TRY(collect_assigned(collector, &node->aggregate.keys));
        return collect_assigned(collector, &node->aggregate.aggregates);
    case NODE_EXCHANGE:
        return collect_all(collector, node->exchange.columns.items, node->exchange.columns.count);
    case NODE_UNION:
        return collect_all(collector, node->union_all.columns.items, node->union_all.columns.count);
    default:
        return STATUS_OK;
    }
}

Status node_collect_makes(const Node *node, Arena *arena, ColumnList *columns) {
    Collector collector = {.arena = arena, .list = columns};
    TRY(column_set_add_list(&collector.seen, arena, columns));
    return collect_made(&collector, node);
}

Status node_collect_reads(const Node *node, Arena *arena, ColumnList *columns) {
    // What a node reads of its own columns does not come from its input.
    ColumnList own = {0};
    Collector collector = {.arena = arena, .list = &own};
    if (node->kind == NODE_EVAL || node->kind == NODE_JOIN) {
        TRY(collect_made(&collector, node));
    }
    collector.list = columns;
    TRY(column_set_add_list(&collector.seen, arena, columns));

    Node view = *node;
    Column **key;
    for (size_t i = 0; (key = node_key(&view, i)); i++) {
        TRY(collect(&collector, *key));
    }
    const Expr **expr;
    for (size_t i = 0; (expr = node_expr(&view, i)); i++) {
        TRY(collect_read(&collector, *expr));
    }
    return STATUS_OK;
}

bool scan_rests_on_guess(const ScanNode *scan) {
    bool guess = scan->wants_every_column && scan->source->may_gain_columns;
    for (size_t i = 0; i < scan->columns.count; i++) {
        guess |= scan->source->schema.items[scan->columns.items[i].field].provisional;
    }
    return guess && scan->source->settle;
}

bool columns_contain(const ColumnList *columns, const Column *column) {
    for (size_t i = 0; i < columns->count; i++) {
        if (columns->items[i] == column) {
            return true;
        }
    }
    return false;
}
