// FORK and INLINE STATS need their input more than once. Most inputs simply run again, which takes
// no memory. Some are run once and kept instead: a pipe; STATS, whose order and sums of doubles may
// differ from run to run; and the few rows that a LIMIT leaves.
#include "plan/analyzer/analysis.h"

enum { MAX_KEPT_LIMIT = 100000 };

static bool is_unrepeatable(const Node *node) {
    for (; node->input; node = node->input) {
        if (node->kind == NODE_AGGREGATE) {
            return true;
        }
    }
    for (size_t i = 0; node->kind == NODE_UNION && i < node->union_all.branches.count; i++) {
        if (is_unrepeatable(node->union_all.branches.items[i])) {
            return true;
        }
    }
    return node->kind == NODE_SCAN && node->scan.source->reads_once;
}

static bool is_short_read(const Node *node) {
    bool limited = false;
    for (; node->input; node = node->input) {
        limited |= node->kind == NODE_LIMIT && node->limit.count <= MAX_KEPT_LIMIT;
    }
    return limited && node->kind != NODE_VALUES;
}

// A join's right side runs once, however many joins share it. So the rows become the right side of
// a join without keys to a single row. A marker tells them from the nulls that an empty side gives.
static Status keep_rows(Analyzer *analyzer, Relation *relation, Span place) {
    Arena *arena = analyzer->arena;
    const Expr *marker;
    Column *is_row;
    TRY(expr_literal(arena, TYPE_BOOLEAN, &(Value){.boolean = 1}, place, &marker));
    TRY(relation_compute(analyzer, relation, STR("$kept"), marker, &is_row));
    is_row->constant = NULL;

    Node join = {.kind = NODE_JOIN,
                 .place = place,
                 .join = {.right = relation->node, .kept_marker = is_row}};
    TRY(list_distinct_columns(analyzer, &relation->scope, &join.join.added));
    TRY(LIST_PUSH(arena, &join.join.added, is_row));
    Node filter = {.kind = NODE_FILTER, .place = place};
    TRY_ALLOC(marker = expr_column(arena, is_row, place));
    TRY(LIST_PUSH(arena, &filter.filter.conditions, marker));

    relation->node = NULL;
    TRY(relation_add(analyzer, relation,
                     (Node){.kind = NODE_VALUES, .place = place, .values.rows = 1}));
    TRY(relation_add(analyzer, relation, join));
    return relation_add(analyzer, relation, filter);
}

static size_t listed_columns(const Node *node) {
    switch (node->kind) {
    case NODE_SCAN:
        return node->scan.columns.count;
    case NODE_EVAL:
        return node->eval.assignments.count;
    case NODE_JOIN:
        return node->join.added.count;
    case NODE_AGGREGATE:
        return node->aggregate.keys.count + node->aggregate.aggregates.count;
    default:
        return 0;
    }
}

// The copy shares the right sides of joins.
static Status copy_tree(Analyzer *analyzer, Span place, Node **link) {
    for (; *link; link = &(*link)->input) {
        TRY(analyzer_charge(analyzer, 1, listed_columns(*link), place));
        TRY(node_copy(analyzer->arena, *link, link));
        Node *copy = *link;
        for (size_t i = 0; copy->kind == NODE_UNION && i < copy->union_all.branches.count; i++) {
            TRY(copy_tree(analyzer, place, &copy->union_all.branches.items[i]));
        }
    }
    return STATUS_OK;
}

Status relation_repeat(Analyzer *analyzer, Relation *relation, Span place, Relation *copy) {
    if (is_unrepeatable(relation->node) || is_short_read(relation->node)) {
        TRY(keep_rows(analyzer, relation, place));
    }
    *copy = (Relation){.node = relation->node};
    TRY(copy_tree(analyzer, place, &copy->node));
    return scope_extend(&copy->scope, analyzer->arena, &relation->scope);
}
