// A call that an EVAL or STATS makes more than once for every row is made once, into a column.
//
//     STATS SUM(p * d), AVG(p * d * t)   =>   EVAL $1 = p * d | STATS SUM($1), AVG($1 * t)
//
// A call in a later argument of CASE, COALESCE, AND or OR may never run, and does not count.
#include "plan/rules/expr_table.h"
#include "plan/rules/rule.h"

typedef struct {
    Optimizer *optimizer;
    ExprTable calls; // with the column that holds each, once there is one
    AssignmentList assignments;
    size_t shared_count;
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

static Status count_uses(Sharing *sharing, const Expr *expr) {
    if (is_scalar_call(expr)) {
        ExprEntry *entry;
        TRY(expr_table_entry(&sharing->calls, &sharing->optimizer->scratch, expr, &entry));
        if (entry->uses++ > 0) {
            sharing->found_repeat = true;
            return STATUS_OK;
        }
    }
    for (size_t i = 0; i < eager_arguments(expr); i++) {
        TRY(count_uses(sharing, expr->args[i]));
    }
    return STATUS_OK;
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

static Status compute_once(Sharing *sharing, const Expr *call, Column **column) {
    Arena *arena = sharing->optimizer->arena;
    const Expr *shared = call;
    TRY(share_arguments(sharing, &shared));
    const char *name;
    TRY_ALLOC(name = arena_printf(arena, "$%zu", ++sharing->shared_count));
    TRY_ALLOC(*column = column_for(arena, str_from(name), shared));
    ExprEntry *entry;
    TRY(expr_table_entry(&sharing->calls, &sharing->optimizer->scratch, call, &entry));
    entry->value = *column;
    return LIST_PUSH(arena, &sharing->assignments, (Assignment){*column, shared});
}

static Status share_within(Sharing *sharing, const Expr **expr) {
    if ((*expr)->kind != EXPR_CALL) {
        return STATUS_OK;
    }
    ExprEntry *entry;
    TRY(expr_table_entry(&sharing->calls, &sharing->optimizer->scratch, *expr, &entry));
    if (entry->uses < 2) {
        return share_arguments(sharing, expr);
    }
    Column *column = entry->value;
    if (!column) {
        TRY(compute_once(sharing, *expr, &column));
    }
    TRY_ALLOC(*expr = expr_column(sharing->optimizer->arena, column, (*expr)->place));
    return STATUS_OK;
}

static Status share(Optimizer *optimizer, Node *node) {
    if ((node->kind != NODE_EVAL && node->kind != NODE_AGGREGATE) || optimizer->ends_branch) {
        return STATUS_OK;
    }
    Sharing sharing = {.optimizer = optimizer};
    const Expr **expr;
    for (size_t i = 0; (expr = node_expr(node, i)); i++) {
        TRY(count_uses(&sharing, *expr));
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

const Rule rule_share_subexpressions = {.name = "share_subexpressions", .rewrite_node = share};
