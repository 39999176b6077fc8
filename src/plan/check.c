// Every column that a node reads must reach it, and every assignment must keep its type.
#include "plan/check.h"

#include "plan/column_map.h"
#include "plan/tree.h"

typedef struct {
    Arena *arena;
    Error *error;
    NodeList roots;
    ColumnSet *yields; // what comes out of each root
} Checker;

static Status require(Checker *checker, const char *reader, const ColumnList *columns,
                      const ColumnSet *available) {
    for (size_t i = 0; i < columns->count; i++) {
        if (!column_set_has(available, columns->items[i])) {
            return FAIL(checker->error, STATUS_BAD_QUERY, "%s reads [%.*s], which nothing makes",
                        reader, STR_ARGS(columns->items[i]->name));
        }
    }
    return STATUS_OK;
}

static Status check_assignments(Checker *checker, const AssignmentList *assignments,
                                const ColumnSet *readable, ColumnSet *made) {
    for (size_t i = 0; i < assignments->count; i++) {
        Assignment assignment = assignments->items[i];
        if (assignment.column->type != assignment.expr->type ||
            !expr_reads_only(assignment.expr, readable)) {
            return FAIL(checker->error, STATUS_BAD_QUERY,
                        "[%.*s] has the wrong type, or reads a column that nothing makes",
                        STR_ARGS(assignment.column->name));
        }
        TRY(column_set_add(made, checker->arena, assignment.column));
    }
    return STATUS_OK;
}

static Status check_tree(Checker *checker, const Node *node, ColumnSet *available);

static Status check_side_inputs(Checker *checker, const Node *node) {
    if (node->kind == NODE_JOIN) {
        const ColumnSet *right = &checker->yields[node_position(&checker->roots, node->join.right)];
        TRY(require(checker, "Join", &node->join.right_keys, right));
        TRY(require(checker, "Join", &node->join.added, right));
    }
    for (size_t i = 0; node->kind == NODE_UNION && i < node->union_all.branches.count; i++) {
        ColumnSet branch = {0};
        TRY(check_tree(checker, node->union_all.branches.items[i], &branch));
        TRY(require(checker, "Union", &node->union_all.columns, &branch));
    }
    return STATUS_OK;
}

// Fills an empty set with the columns that come out of the node.
static Status check_tree(Checker *checker, const Node *node, ColumnSet *available) {
    if (node->input) {
        TRY(check_tree(checker, node->input, available));
    }
    if (node->kind == NODE_EVAL) {
        return check_assignments(checker, &node->eval.assignments, available, available);
    }
    if (node->kind == NODE_AGGREGATE) {
        ColumnSet input = *available;
        *available = (ColumnSet){0};
        TRY(check_assignments(checker, &node->aggregate.keys, &input, available));
        return check_assignments(checker, &node->aggregate.aggregates, &input, available);
    }
    ColumnList reads = {0};
    ColumnList makes = {0};
    TRY(check_side_inputs(checker, node));
    TRY(node_collect_reads(node, checker->arena, &reads));
    TRY(require(checker, node_kind_name(node->kind), &reads, available));
    TRY(node_collect_makes(node, checker->arena, &makes));
    return column_set_add_list(available, checker->arena, &makes);
}

Status plan_check(const LogicalPlan *plan, Arena *scratch, Error *error) {
    Checker checker = {.arena = scratch, .error = error};
    TRY(tree_list_roots(plan->root, scratch, &checker.roots));
    TRY_ALLOC(checker.yields = ARENA_ZEROED(scratch, ColumnSet, checker.roots.count));
    for (size_t i = checker.roots.count; i-- > 0;) {
        TRY(check_tree(&checker, checker.roots.items[i], &checker.yields[i]));
    }
    return require(&checker, "the result", &plan->outputs, &checker.yields[0]);
}
