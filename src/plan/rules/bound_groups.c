// The first rows of each group of a sort lie within that group's best values. A pass over just the
// keys finds those, so that few rows are decoded and sorted.
//
//     SORT t DESC | LIMIT 1 BY k   =>   INLINE STATS best = MAX(t) BY k
//                                       | WHERE t IS NULL OR NOT t < best | SORT t DESC | LIMIT 1
//                                       BY k
//
// The filter keeps ties, nulls and NaN, for the sort to decide. Not so with multivalues, which
// LIMIT BY groups as a whole and STATS value by value.
#include "plan/rules/rule.h"

enum { MAX_BOUNDED_COUNT = 100 };

static bool can_run_twice(const Node *node) {
    while (node->kind == NODE_FILTER || node->kind == NODE_EVAL || node->kind == NODE_EXTRACT) {
        node = node->input;
    }
    return node->kind == NODE_SCAN && !node->scan.source->reads_once;
}

static bool can_bound(const LimitNode *limit, const Node *sort) {
    if (sort->kind != NODE_SORT || limit->count < 1 || limit->count > MAX_BOUNDED_COUNT) {
        return false;
    }
    for (size_t i = 0; i < limit->keys.count; i++) {
        if (limit->keys.items[i]->multivalued) {
            return false;
        }
    }
    const Column *first = sort->sort.keys.items[0].column;
    return !first->multivalued && !first->constant &&
           type_in(first->type, TYPES_SIGNED | TYPES_INSTANT) && can_run_twice(sort->input);
}

static Status assign(Arena *arena, Str name, const Expr *expr, AssignmentList *assignments,
                     const Expr **column) {
    Assignment assignment = {column_for(arena, name, expr), expr};
    TRY_ALLOC(assignment.column);
    assignment.column->constant = NULL;
    TRY_ALLOC(*column = expr_column(arena, assignment.column, expr->place));
    return LIST_PUSH(arena, assignments, assignment);
}

// Adds what finds the worst value that a row within the limit can have.
static Status find_bound(Optimizer *optimizer, const Expr *value, bool descending, int64_t count,
                         Node *aggregate, const Expr **bound) {
    const ExprBuilder *builder = &optimizer->builder;
    Arena *arena = optimizer->arena;
    AssignmentList *aggregates = &aggregate->aggregate.aggregates;
    Span place = value->place;
    const Expr *best;
    if (count == 1) {
        TRY(expr_call_named(builder, descending ? "max" : "min", &value, 1, place, &best));
        return assign(arena, STR("$bound"), best, aggregates, bound);
    }
    const Expr *args[3] = {value};
    Value order = {.str = descending ? STR("desc") : STR("asc")};
    TRY(expr_literal(arena, TYPE_INTEGER, &(Value){.int32 = (int32_t)count}, place, &args[1]));
    TRY(expr_literal(arena, TYPE_KEYWORD, &order, place, &args[2]));
    TRY(expr_call_named(builder, "top", args, 3, place, &best));
    TRY(assign(arena, STR("$best"), best, aggregates, &args[0]));

    const Expr *worst;
    AssignmentList after = {0};
    TRY(expr_call_named(builder, "mv_last", args, 1, place, &worst));
    TRY(assign(arena, STR("$bound"), worst, &after, bound));
    return assign_above(optimizer, aggregate, after);
}

// The right side aggregates a copy of the input.
static Status start_join(Arena *arena, const Node *limit, Node *input, JoinNode *join) {
    *join = (JoinNode){.matches_groups = true};
    Node *groups =
        node_new(arena, (Node){.kind = NODE_AGGREGATE, .place = limit->place, .input = input});
    TRY_ALLOC(join->right = groups);
    for (Node **link = &groups->input; *link; link = &(*link)->input) {
        TRY(node_copy(arena, *link, link));
    }
    for (size_t i = 0; i < limit->limit.keys.count; i++) {
        Column *own = limit->limit.keys.items[i];
        const Expr *key;
        TRY_ALLOC(key = expr_column(arena, own, limit->place));
        TRY(assign(arena, own->name, key, &groups->aggregate.keys, &key));
        TRY(LIST_PUSH(arena, &join->left_keys, own));
        TRY(LIST_PUSH(arena, &join->right_keys, key->column));
    }
    return STATUS_OK;
}

static Status test_against_bound(const ExprBuilder *builder, const Expr *value, const Expr *bound,
                                 bool descending, const Expr **test) {
    const Expr *pair[] = {value, bound};
    const Expr *worse;
    TRY(expr_call_named(builder, descending ? "<" : ">", pair, 2, value->place, &worse));
    TRY(expr_call_named(builder, "is null", &value, 1, value->place, &pair[0]));
    TRY(expr_call_named(builder, "not", &worse, 1, value->place, &pair[1]));
    return expr_call_named(builder, "or", pair, 2, value->place, test);
}

static Status bound_groups(Optimizer *optimizer, Node *node) {
    if (node->kind != NODE_LIMIT_BY) {
        return STATUS_OK;
    }
    Node *sort = node->input;
    bool computes_keys = sort->kind == NODE_EVAL;
    if (!can_bound(&node->limit, computes_keys ? sort->input : sort)) {
        return STATUS_OK;
    }
    if (computes_keys) {
        node_swap_with_input(sort);
    }
    Arena *arena = optimizer->arena;
    SortKey first = sort->sort.keys.items[0];
    Node join = {.kind = NODE_JOIN, .place = node->place};
    Node filter = {.kind = NODE_FILTER, .place = node->place};
    const Expr *value;
    const Expr *bound;
    const Expr *test;
    TRY_ALLOC(value = expr_column(arena, first.column, sort->place));
    TRY(start_join(arena, node, sort->input, &join.join));
    TRY(find_bound(optimizer, value, first.descending, node->limit.count, join.join.right, &bound));
    TRY(test_against_bound(&optimizer->builder, value, bound, first.descending, &test));
    TRY(LIST_PUSH(arena, &join.join.added, bound->column));
    TRY(LIST_PUSH(arena, &filter.filter.conditions, test));
    TRY(node_insert_above(arena, sort->input, join));
    optimizer->changed = true;
    return node_insert_above(arena, sort->input, filter);
}

const Rule rule_bound_groups = {.name = "bound_groups", .rewrite_node = bound_groups};
