// A column that nothing reads is not read, computed or joined; and a node that then makes nothing
// goes, if it yields a row for a row. The keys of STATS stay, as they decide the rows.
//
//     FROM t | EVAL b = f(a), c = g(x) | KEEP b   =>   Scan t: a | EVAL b = f(a)
#include "plan/rules/rule.h"

typedef struct {
    Optimizer *optimizer;
    Arena *scratch;
    ColumnSet *needed_of_roots;
} Pruner;

static void truncate_list(Pruner *pruner, size_t *count, size_t kept) {
    pruner->optimizer->changed |= kept < *count;
    *count = kept;
}

static void prune_list(Pruner *pruner, ColumnList *columns, const ColumnSet *needed) {
    size_t kept = 0;
    for (size_t i = 0; i < columns->count; i++) {
        if (column_set_has(needed, columns->items[i])) {
            columns->items[kept++] = columns->items[i];
        }
    }
    truncate_list(pruner, &columns->count, kept);
}

static void prune_assignments(Pruner *pruner, AssignmentList *assignments,
                              const ColumnSet *needed) {
    size_t kept = 0;
    for (size_t i = 0; i < assignments->count; i++) {
        if (column_set_has(needed, assignments->items[i].column)) {
            assignments->items[kept++] = assignments->items[i];
        }
    }
    truncate_list(pruner, &assignments->count, kept);
}

static void prune_scan(Pruner *pruner, ScanNode *scan, const ColumnSet *needed) {
    size_t kept = 0;
    for (size_t i = 0; i < scan->columns.count; i++) {
        if (column_set_has(needed, scan->columns.items[i].column)) {
            scan->columns.items[kept++] = scan->columns.items[i];
        }
    }
    truncate_list(pruner, &scan->columns.count, kept);
}

// Returns whether an output is left.
static bool prune_extract(Pruner *pruner, ExtractNode *extract, const ColumnSet *needed) {
    bool any = false;
    for (size_t i = 0; i < extract->extractor->outputs.count; i++) {
        if (extract->outputs[i] && !column_set_has(needed, extract->outputs[i])) {
            extract->outputs[i] = NULL;
            pruner->optimizer->changed = true;
        }
        any |= extract->outputs[i] != NULL;
    }
    return any;
}

static Status prune_eval(Pruner *pruner, AssignmentList *assignments, ColumnSet *needed) {
    for (size_t i = assignments->count; i-- > 0;) {
        if (column_set_has(needed, assignments->items[i].column)) {
            TRY(column_set_add_reads(needed, pruner->scratch, assignments->items[i].expr));
        }
    }
    prune_assignments(pruner, assignments, needed);
    return STATUS_OK;
}

static Status prune_join(Pruner *pruner, JoinNode *join, ColumnSet *needed, bool *useful) {
    if (join->condition) {
        TRY(column_set_add_reads(needed, pruner->scratch, join->condition));
    }
    prune_list(pruner, &join->added, needed);
    *useful = join->added.count > 0 || !join->matches_groups;
    ColumnSet *right =
        &pruner->needed_of_roots[node_position(&pruner->optimizer->roots, join->right)];
    TRY(column_set_add_list(right, pruner->scratch, &join->right_keys));
    return column_set_add_list(right, pruner->scratch, &join->added);
}

static void prune_aggregate(Pruner *pruner, Node *node, ColumnSet *needed) {
    prune_assignments(pruner, &node->aggregate.aggregates, needed);
    *needed = (ColumnSet){0};
    if (node->aggregate.keys.count == 0 && node->aggregate.aggregates.count == 0) {
        *node = (Node){.kind = NODE_VALUES, .place = node->place, .values.rows = 1};
    }
}

static Status prune_tree(Pruner *pruner, Node *node, ColumnSet *needed);

static Status prune_union(Pruner *pruner, UnionNode *node, const ColumnSet *needed) {
    prune_list(pruner, &node->columns, needed);
    for (size_t i = 0; i < node->branches.count; i++) {
        Node *branch = node->branches.items[i];
        ColumnSet of_branch = {0};
        TRY(column_set_add_list(&of_branch, pruner->scratch, &node->columns));
        TRY(prune_eval(pruner, &branch->eval.assignments, &of_branch));
        TRY(prune_tree(pruner, branch->input, &of_branch));
    }
    return STATUS_OK;
}

static Status prune_node(Pruner *pruner, Node *node, ColumnSet *needed, bool *useful) {
    switch (node->kind) {
    case NODE_SCAN:
        prune_scan(pruner, &node->scan, needed);
        return STATUS_OK;
    case NODE_EVAL:
        TRY(prune_eval(pruner, &node->eval.assignments, needed));
        *useful = node->eval.assignments.count > 0;
        return STATUS_OK;
    case NODE_EXTRACT:
        *useful = prune_extract(pruner, &node->extract, needed);
        return STATUS_OK;
    case NODE_JOIN:
        return prune_join(pruner, &node->join, needed, useful);
    case NODE_AGGREGATE:
        prune_aggregate(pruner, node, needed);
        return STATUS_OK;
    case NODE_UNION:
        return prune_union(pruner, &node->union_all, needed);
    default:
        return STATUS_OK;
    }
}

static Status prune_tree(Pruner *pruner, Node *node, ColumnSet *needed) {
    while (node) {
        bool useful = true;
        TRY(prune_node(pruner, node, needed, &useful));
        if (useful) {
            TRY(node_reads(pruner->optimizer, node, needed));
            node = node->input;
        } else {
            node_remove(node);
            pruner->optimizer->changed = true;
        }
    }
    return STATUS_OK;
}

// A right side comes after all the joins that share it, so its needs are complete by then.
static Status prune(Optimizer *optimizer) {
    Pruner pruner = {.optimizer = optimizer, .scratch = &optimizer->scratch};
    TRY_ALLOC(pruner.needed_of_roots =
                  ARENA_ZEROED(pruner.scratch, ColumnSet, optimizer->roots.count));
    TRY(column_set_add_list(&pruner.needed_of_roots[0], pruner.scratch, &optimizer->plan->outputs));
    for (size_t i = 0; i < optimizer->roots.count; i++) {
        TRY(prune_tree(&pruner, optimizer->roots.items[i], &pruner.needed_of_roots[i]));
    }
    return STATUS_OK;
}

const Rule rule_prune_columns = {.name = "prune_columns", .rewrite_plan = prune};
