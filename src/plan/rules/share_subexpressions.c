// A call that is made more than once for a row is made once, into a column.
//
//     STATS SUM(p * d), AVG(p * d * t)   =>   EVAL $1 = p * d | STATS SUM($1), AVG($1 * t)
//     WHERE f(s) < 0 OR f(s) > 9         =>   EVAL $1 = f(s) | WHERE $1 < 0 OR $1 > 9
//
// A later argument of CASE, COALESCE, AND or OR may never run, so one use at least must be
// elsewhere.
#include "plan/rules/expr_table.h"
#include "plan/rules/rule.h"

typedef struct {
    Optimizer *optimizer;
    ExprTable calls; // those made for every row, with the column that holds each once there is one
    AssignmentList assignments;

    bool found_repeat;
} Sharing;

static bool is_scalar_call(const Expr *expr) {
    return expr->kind == EXPR_CALL && !expr->aggregate && type_in(expr->type, TYPES_ANY);
}

static size_t eager_arguments(const Expr *expr) {
    Role role = expr_role(expr);
    bool lazy = role == ROLE_AND || role == ROLE_OR || role == ROLE_CASE || role == ROLE_COALESCE;
    return lazy ? 1 : expr->arg_count;
}

static Status enter_eager_calls(Sharing *sharing, const Expr *expr) {
    ExprEntry *entry;
    if (is_scalar_call(expr)) {
        TRY(expr_table_entry(&sharing->calls, &sharing->optimizer->scratch, expr, &entry));
    }
    for (size_t i = 0; i < eager_arguments(expr); i++) {
        TRY(enter_eager_calls(sharing, expr->args[i]));
    }
    return STATUS_OK;
}

// The parts of a repeat do not count, since it will not be computed.
static void count_uses(Sharing *sharing, const Expr *expr) {
    ExprEntry *entry = expr->kind == EXPR_CALL ? expr_table_find(&sharing->calls, expr) : NULL;
    if (entry && entry->uses++ > 0) {
        sharing->found_repeat = true;
        return;
    }
    for (size_t i = 0; i < expr->arg_count; i++) {
        count_uses(sharing, expr->args[i]);
    }
}

static Status share_within(Sharing *sharing, const Expr **expr);

static Status share_arguments(Sharing *sharing, const Expr **expr) {
    const Expr *call = *expr;
    const Expr **args;
    TRY_ALLOC(args = ARENA_ARRAY(sharing->optimizer->arena, const Expr *, call->arg_count));
    bool changed = false;
    for (size_t i = 0; i < call->arg_count; i++) {
        args[i] = call->args[i];
        TRY(share_within(sharing, &args[i]));
        changed |= args[i] != call->args[i];
    }
    return changed ? expr_with_args(sharing->optimizer, call, args, expr) : STATUS_OK;
}

static Status compute_once(Sharing *sharing, ExprEntry *entry) {
    Optimizer *optimizer = sharing->optimizer;
    const Expr *shared = entry->expr;
    TRY(share_arguments(sharing, &shared));
    const char *name;
    TRY_ALLOC(name = arena_printf(optimizer->arena, "$%zu", ++optimizer->columns_made));
    TRY_ALLOC(entry->value = column_for(optimizer->arena, str_from(name), shared));
    return LIST_PUSH(optimizer->arena, &sharing->assignments, (Assignment){entry->value, shared});
}

static Status share_within(Sharing *sharing, const Expr **expr) {
    if ((*expr)->kind != EXPR_CALL) {
        return STATUS_OK;
    }
    ExprEntry *entry = expr_table_find(&sharing->calls, *expr);
    if (!entry || entry->uses < 2) {
        return share_arguments(sharing, expr);
    }
    if (!entry->value) {
        TRY(compute_once(sharing, entry));
    }
    TRY_ALLOC(*expr = expr_column(sharing->optimizer->arena, entry->value, (*expr)->place));
    return STATUS_OK;
}

static Status share_in_assignments(Optimizer *optimizer, Node *node) {
    Sharing sharing = {.optimizer = optimizer};
    const Expr **expr;
    for (size_t i = 0; (expr = node_expr(node, i)); i++) {
        TRY(enter_eager_calls(&sharing, *expr));
    }
    for (size_t i = 0; (expr = node_expr(node, i)); i++) {
        count_uses(&sharing, *expr);
    }
    if (!sharing.found_repeat) {
        return STATUS_OK;
    }
    for (size_t i = 0; (expr = node_expr(node, i)); i++) {
        TRY(share_within(&sharing, expr));
        if (node->kind == NODE_EVAL) {
            TRY(LIST_PUSH(optimizer->arena, &sharing.assignments, node->eval.assignments.items[i]));
        }
    }
    if (node->kind == NODE_AGGREGATE) {
        return assign_above(optimizer, node->input, sharing.assignments);
    }
    node->eval.assignments = sharing.assignments;
    optimizer->changed = true;
    return STATUS_OK;
}

// Whether it surely calls a function whose results statistics cannot judge.
static bool computes(const Expr *expr) {
    return expr->kind == EXPR_CALL && expr->arg_count > 0 &&
           (expr_role(expr) == ROLE_NONE || computes(expr->args[0]));
}

// The EVAL splits the filter, and only the part below it can reach a scan. So it goes before the
// conditions at the end that compute.
static Status share_in_conditions(Optimizer *optimizer, Node *node) {
    ExprList *conditions = &node->filter.conditions;
    size_t first = conditions->count;
    while (first > 0 && computes(conditions->items[first - 1])) {
        first--;
    }
    if (first == conditions->count) {
        return STATUS_OK;
    }
    Sharing sharing = {.optimizer = optimizer};
    TRY(enter_eager_calls(&sharing, conditions->items[first]));
    for (size_t i = first; i < conditions->count; i++) {
        count_uses(&sharing, conditions->items[i]);
    }
    if (!sharing.found_repeat) {
        return STATUS_OK;
    }
    ExprList later = {0};
    for (size_t i = first; i < conditions->count; i++) {
        TRY(share_within(&sharing, &conditions->items[i]));
        TRY(LIST_PUSH(optimizer->arena, &later, conditions->items[i]));
    }
    conditions->count = first;
    Node filter = {.kind = NODE_FILTER, .place = node->place, .filter = {later}};
    if (first == 0) {
        node_remove(node);
    }
    TRY(assign_above(optimizer, node, sharing.assignments));
    return node_insert_above(optimizer->arena, node, filter);
}

static Status share(Optimizer *optimizer, Node *node) {
    if (node->kind == NODE_FILTER) {
        return share_in_conditions(optimizer, node);
    }
    bool assigns =
        node->kind == NODE_AGGREGATE || (node->kind == NODE_EVAL && !optimizer->ends_branch);
    return assigns ? share_in_assignments(optimizer, node) : STATUS_OK;
}

const Rule rule_share_subexpressions = {.name = "share_subexpressions", .rewrite_node = share};
