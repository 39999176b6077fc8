#include "dist/cut.h"

#include "base/hash.h"
#include "plan/column_map.h"
#include "plan/explain.h"
#include "plan/tree.h"

typedef struct {
    Arena *arena;
    NodeList path;        // from the root in hand
    NodeList right_sides; // met so far
    BranchList *branches;
} Walk;

static bool is_lookup(const Node *node) {
    return node->kind == NODE_JOIN && !node->join.matches_groups && !node->join.kept_marker;
}

// The root of the branch is at `first` in the path.
static Status walk_tree(Walk *walk, Node *node, size_t first, Branch branch) {
    size_t depth = walk->path.count;
    for (; node; node = node->input) {
        TRY(LIST_PUSH(walk->arena, &walk->path, node));
        for (size_t i = 0; node->kind == NODE_UNION && i < node->union_all.branches.count; i++) {
            TRY(walk_tree(walk, node->union_all.branches.items[i], first, branch));
        }
        if (node->kind == NODE_JOIN &&
            node_position(&walk->right_sides, node->join.right) == walk->right_sides.count) {
            TRY(LIST_PUSH(walk->arena, &walk->right_sides, node->join.right));
            TRY(walk_tree(walk, node->join.right, walk->path.count,
                          (Branch){.is_lookup = is_lookup(node)}));
        }
        if (node->kind == NODE_SCAN) {
            for (size_t i = walk->path.count; i-- > first;) {
                TRY(LIST_PUSH(walk->arena, &branch.nodes, walk->path.items[i]));
            }
            TRY(LIST_PUSH(walk->arena, walk->branches, branch));
        }
    }
    walk->path.count = depth;
    return STATUS_OK;
}

Status branches_list(const LogicalPlan *plan, Arena *arena, BranchList *branches) {
    Walk walk = {.arena = arena, .branches = branches};
    return walk_tree(&walk, plan->root, 0, (Branch){.outputs = &plan->outputs});
}

const Node *lookup_scan(const Node *node) {
    if (!is_lookup(node)) {
        return NULL;
    }
    node = node->join.right;
    while (node->kind == NODE_FILTER || node->kind == NODE_EVAL) {
        node = node->input;
    }
    return node->kind == NODE_SCAN ? node : NULL;
}

bool node_is_repeated(const Node *node) {
    return node->kind == NODE_AGGREGATE || node->kind == NODE_TOP || node->kind == NODE_LIMIT ||
           node->kind == NODE_LIMIT_BY;
}

size_t branch_reach(const Branch *branch, size_t first, size_t first_barred_join) {
    size_t next = first + 1;
    for (; next < branch->nodes.count; next++) {
        const Node *node = branch->nodes.items[next];
        NodeKind kind = node->kind;
        if (kind != NODE_FILTER && kind != NODE_EVAL && kind != NODE_EXTRACT &&
            kind != NODE_EXPAND && !(next < first_barred_join && lookup_scan(node))) {
            return node_is_repeated(node) ? next : next - 1;
        }
    }
    return next - 1;
}

bool branch_samples_splits(const Branch *branch) {
    for (size_t i = 0; i < branch->nodes.count; i++) {
        NodeKind kind = branch->nodes.items[i]->kind;
        if (kind == NODE_SAMPLE || kind == NODE_SORT || kind == NODE_TOP ||
            kind == NODE_AGGREGATE) {
            return kind == NODE_SAMPLE;
        }
    }
    return false;
}

static Status collect_later_reads(const Branch *branch, size_t first, Arena *arena,
                                  ColumnSet *read) {
    for (size_t i = first; i < branch->nodes.count; i++) {
        const Node *node = branch->nodes.items[i];
        ColumnList columns = {0};
        TRY(node_collect_reads(node, arena, &columns));
        TRY(column_set_add_list(read, arena, &columns));
    }
    return branch->outputs ? column_set_add_list(read, arena, branch->outputs) : STATUS_OK;
}

Status branch_find_outputs(const Branch *branch, size_t last, Arena *arena, Positions *outputs) {
    const Node *node = branch->nodes.items[last];
    bool reads_itself = node_is_repeated(node) && node->kind != NODE_AGGREGATE;
    ColumnSet read = {0};
    ColumnList columns = {0};
    TRY(collect_later_reads(branch, last + !reads_itself, arena, &read));
    TRY(tree_collect_columns(node, arena, &columns));
    for (uint32_t i = 0; i < columns.count; i++) {
        if (!branch->outputs || column_set_has(&read, columns.items[i])) {
            TRY(LIST_PUSH(arena, outputs, i));
        }
    }
    return STATUS_OK;
}

static Status misfit(Error *error) {
    return FAIL(error, STATUS_IO, "the fragment does not fit its plan");
}

Status branch_as_plan(const Branch *branch, size_t last, const Positions *outputs, Arena *arena,
                      LogicalPlan *plan, Error *error) {
    if (last >= branch->nodes.count) {
        return misfit(error);
    }
    *plan = (LogicalPlan){.session = plan->session, .root = branch->nodes.items[last]};
    ColumnList columns = {0};
    TRY(tree_collect_columns(plan->root, arena, &columns));
    for (size_t i = 0; i < outputs->count; i++) {
        Column *column =
            outputs->items[i] < columns.count ? columns.items[outputs->items[i]] : NULL;
        if (!column || !type_in(column->type, TYPES_ANY)) {
            return misfit(error);
        }
        Field field = {
            .name = column->name, .type = column->type, .multivalued = column->multivalued};
        TRY(LIST_PUSH(arena, &plan->outputs, column));
        TRY(LIST_PUSH(arena, &plan->schema, field));
    }
    return STATUS_OK;
}

Status plan_fingerprint(const LogicalPlan *plan, Arena *arena, uint64_t *fingerprint) {
    Explanation *explanation;
    TRY(explanation_create(arena, &explanation));
    TRY(explain_logical(explanation, "", plan));
    *fingerprint = explanation_hash(explanation);
    for (size_t i = 0; i < plan->schema.count; i++) {
        *fingerprint = hash_combine(*fingerprint, plan->schema.items[i].type);
    }
    return STATUS_OK;
}
