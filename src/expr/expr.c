// The leaves of expressions, and walks over them.
#include "expr/expr.h"

const Expr *expr_constant(Arena *arena, const Vector *value, Span place) {
    Expr *expr = ARENA_NEW(arena, Expr);
    if (expr) {
        *expr = (Expr){.kind = EXPR_CONSTANT,
                       .type = value->type,
                       .multivalued = vector_cell(value, 0).count > 1,
                       .place = place,
                       .constant = value};
    }
    return expr;
}

const Expr *expr_column(Arena *arena, Column *column, Span place) {
    Expr *expr = ARENA_NEW(arena, Expr);
    if (expr) {
        *expr = (Expr){.kind = EXPR_COLUMN,
                       .type = column->type,
                       .multivalued = column->multivalued,
                       .place = place,
                       .column = column};
    }
    return expr;
}

Status expr_literal(Arena *arena, Type type, const Value *value, Span place, const Expr **literal) {
    const Vector *vector;
    TRY_ALLOC(vector = vector_constant(type, value, 1, arena));
    TRY_ALLOC(*literal = expr_constant(arena, vector, place));
    return STATUS_OK;
}

bool expr_single_value(const Expr *expr, Value *value) {
    Cell cell = expr->kind == EXPR_CONSTANT ? vector_cell(expr->constant, 0) : (Cell){0};
    if (cell.count == 1) {
        *value = cell_value(cell, 0);
    }
    return cell.count == 1;
}

size_t expr_size(const Expr *expr) {
    size_t count = 1;
    for (size_t i = 0; i < expr->arg_count; i++) {
        count += expr_size(expr->args[i]);
    }
    return count;
}

Status expr_substitute_known(Arena *arena, const Expr **expr) {
    if ((*expr)->kind == EXPR_COLUMN && (*expr)->column->constant) {
        TRY_ALLOC(*expr = expr_constant(arena, (*expr)->column->constant, (*expr)->place));
    }
    return STATUS_OK;
}

bool expr_is_null(const Expr *expr) {
    return expr->type == TYPE_NULL ||
           (expr->kind == EXPR_CONSTANT && vector_cell(expr->constant, 0).count == 0);
}

Status expr_blame_text(const Expr *expr, Status status, Error *error) {
    if (status == STATUS_BAD_QUERY && expr->kind == EXPR_COLUMN && expr->column->doubt) {
        error_append(error, "; column [%.*s] %s", STR_ARGS(expr->column->name),
                     expr->column->doubt);
    }
    return status;
}

static bool cells_equal(Type type, Cell a, Cell b) {
    bool equal = a.count == b.count;
    for (uint32_t i = 0; equal && i < a.count; i++) {
        Value left = cell_value(a, i);
        Value right = cell_value(b, i);
        // By bits, since the two zeros print differently.
        equal = type_storage(type) == STORAGE_STR ? str_equal(left.str, right.str)
                                                  : memcmp(&left, &right, type_width(type)) == 0;
    }
    return equal;
}

static bool calls_equal(const Expr *a, const Expr *b) {
    bool equal = a->function == b->function && a->arg_count == b->arg_count &&
                 a->options.count == b->options.count;
    for (size_t i = 0; equal && i < a->options.count; i++) {
        equal = strcmp(a->options.items[i].key, b->options.items[i].key) == 0 &&
                strcmp(a->options.items[i].value, b->options.items[i].value) == 0;
    }
    for (size_t i = 0; equal && i < a->arg_count; i++) {
        equal = expr_equal(a->args[i], b->args[i]);
    }
    return equal;
}

bool expr_equal(const Expr *a, const Expr *b) {
    if (a == b || a->kind != b->kind || a->type != b->type) {
        return a == b;
    }
    switch (a->kind) {
    case EXPR_CONSTANT:
        return cells_equal(a->type, vector_cell(a->constant, 0), vector_cell(b->constant, 0));
    case EXPR_COLUMN:
        return a->column == b->column;
    default:
        return calls_equal(a, b);
    }
}
