// The tools that rules share.
#include "plan/rules/rule.h"

#include "expr/evaluator.h"

// What `bind` prepared stays valid, since an argument that was constant is still the same.
Status expr_with_args(Optimizer *optimizer, const Expr *call, const Expr *const *args,
                      const Expr **changed) {
    Expr *copy;
    TRY_ALLOC(*changed = copy = ARENA_NEW(optimizer->arena, Expr));
    *copy = *call;
    copy->args = args;
    bool foldable = !call->aggregate;
    for (size_t i = 0; i < call->arg_count; i++) {
        foldable &= args[i]->kind == EXPR_CONSTANT;
    }
    const Vector *value = NULL;
    if (foldable) {
        TRY(expr_fold(&optimizer->builder, copy, &value));
    }
    if (value) {
        TRY_ALLOC(*changed = expr_constant(optimizer->arena, value, call->place));
    }
    return STATUS_OK;
}

Status rewrite_bottom_up(Optimizer *optimizer, const Expr **expr, ExprRewrite rewrite,
                         const void *state) {
    const Expr *original = *expr;
    const Expr **args = NULL;
    for (size_t i = 0; i < original->arg_count; i++) {
        const Expr *arg = original->args[i];
        TRY(rewrite_bottom_up(optimizer, &arg, rewrite, state));
        if (arg != original->args[i] && !args) {
            TRY_ALLOC(args = ARENA_ARRAY(optimizer->arena, const Expr *, original->arg_count));
            memcpy(args, original->args, i * sizeof(const Expr *));
        }
        if (args) {
            args[i] = arg;
        }
    }
    if (args) {
        TRY(expr_with_args(optimizer, original, args, expr));
    }
    TRY(rewrite(optimizer, expr, state));
    optimizer->changed |= *expr != original;
    return STATUS_OK;
}

static Status substitute_column(UNUSED Optimizer *optimizer, const Expr **expr, const void *map) {
    const Expr *value = (*expr)->kind == EXPR_COLUMN ? column_map_get(map, (*expr)->column) : NULL;
    *expr = value ? value : *expr;
    return STATUS_OK;
}

Status substitute_columns(Optimizer *optimizer, const Expr **expr, const ColumnMap *map) {
    return rewrite_bottom_up(optimizer, expr, substitute_column, map);
}

Status connect_conditions(Optimizer *optimizer, const char *connective, const ExprList *conditions,
                          Span place, const Expr **expr) {
    if (conditions->count == 1) {
        *expr = conditions->items[0];
        return STATUS_OK;
    }
    return expr_call_named(&optimizer->builder, connective, conditions->items, conditions->count,
                           place, expr);
}

bool expr_is_boolean(const Expr *expr, bool value) {
    Value own;
    return expr->type == TYPE_BOOLEAN && expr_single_value(expr, &own) && own.boolean == value;
}

bool expr_is_silent(const Expr *expr) {
    Role role = expr_role(expr);
    if ((role == ROLE_IS_NULL || role == ROLE_NOT_NULL) && expr->args[0]->kind == EXPR_COLUMN) {
        return true;
    }
    if (expr->multivalued ||
        (expr->kind == EXPR_CALL && (role == ROLE_NONE || role == ROLE_CAST))) {
        return false;
    }
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (!expr_is_silent(expr->args[i])) {
            return false;
        }
    }
    return true;
}

bool node_keeps_rows(const Node *node) {
    return node->kind == NODE_EVAL || node->kind == NODE_EXTRACT || node->kind == NODE_EXPAND ||
           node->kind == NODE_JOIN;
}

Status node_makes(Optimizer *optimizer, const Node *node, ColumnSet *columns) {
    ColumnList list = {0};
    TRY(node_collect_makes(node, &optimizer->scratch, &list));
    return column_set_add_list(columns, &optimizer->scratch, &list);
}

Status node_reads(Optimizer *optimizer, const Node *node, ColumnSet *columns) {
    ColumnList list = {0};
    TRY(node_collect_reads(node, &optimizer->scratch, &list));
    return column_set_add_list(columns, &optimizer->scratch, &list);
}

Status assign_above(Optimizer *optimizer, Node *node, AssignmentList assignments) {
    if (assignments.count == 0) {
        return STATUS_OK;
    }
    optimizer->changed = true;
    return node_insert_above(
        optimizer->arena, node,
        (Node){.kind = NODE_EVAL, .place = node->place, .eval = {assignments}});
}
