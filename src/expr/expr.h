// Typed expressions. They are built bottom-up, checked and folded as they go, and never changed.
#pragma once

#include "base/buffer.h"
#include "functions/function.h"

// One column of a query, known by its address. Names matter only to the analyzer and to EXPLAIN,
// so KEEP, DROP and RENAME cost nothing at run time.
typedef struct {
    Str name;
    Type type;
    bool multivalued;
    bool may_be_prose;      // a keyword only because its file has one type for all strings
    const Vector *constant; // its value in every row, where the analyzer knows it; one row
    bool is_indexed;        // its source can search it
    bool misorders;         // see Field, for these three
    const char *doubt;
    const char *conflict;
    bool has_slot; // these two are set by physical planning
    uint32_t slot;
} Column;

typedef LIST(Column *) ColumnList;

typedef enum {
    EXPR_CONSTANT,
    EXPR_COLUMN,
    EXPR_CALL,
} ExprKind;

typedef struct Expr Expr;
struct Expr {
    ExprKind kind;
    Type type;
    bool multivalued;
    Span place;

    const Vector *constant; // one row
    Column *column;

    const Function *function;
    const Expr *const *args;
    size_t arg_count;
    size_t input_count; // how many leading arguments the kernel gets; the rest are constants
    Options options;
    Kernel kernel;
    const struct Aggregate *aggregate;
    const void *bound;
    double rounds_down_by; // see Binding
};

typedef LIST(const Expr *) ExprList;

typedef struct {
    const Session *session;
    Arena *arena;
    Error *error;
} ExprBuilder;

// These two return NULL when memory runs out.
MUST_USE const Expr *expr_constant(Arena *arena, const Vector *value, Span place);
MUST_USE const Expr *expr_column(Arena *arena, Column *column, Span place);

// A constant of one value, which is copied; null if `value` is NULL.
MUST_USE Status expr_literal(Arena *arena, Type type, const Value *value, Span place,
                             const Expr **literal);

// Picks the signature, casts the arguments to it and binds. A column with a known value counts as
// a constant. A scalar call on constants is folded, unless that would warn. `options` may be NULL.
MUST_USE Status expr_call(const ExprBuilder *builder, const Function *function,
                          const Expr *const *args, size_t arg_count, const Options *options,
                          Span place, const Expr **call);

// Calls a function that is known to exist.
MUST_USE Status expr_call_named(const ExprBuilder *builder, const char *name,
                                const Expr *const *args, size_t arg_count, Span place,
                                const Expr **call);

// As `expr::type`. An expression of that type comes back as it is, and a date keeps its unit.
MUST_USE Status expr_cast(const ExprBuilder *builder, const Expr *expr, Type type, Span place,
                          const Expr **cast);

// The implicit cast, to exactly that type.
MUST_USE Status expr_convert(const ExprBuilder *builder, const Expr *expr, Type type,
                             const Expr **converted);

static inline Role expr_role(const Expr *expr) {
    return expr->kind == EXPR_CALL ? expr->function->role : ROLE_NONE;
}

// Whether it is a constant of one value, and which.
bool expr_single_value(const Expr *expr, Value *value);

static inline bool expr_may_be_prose(const Expr *expr) {
    return expr->kind == EXPR_COLUMN && expr->type == TYPE_KEYWORD && expr->column->may_be_prose;
}

// How many nodes it has.
size_t expr_size(const Expr *expr);

// Replaces a column whose value is known by that value.
MUST_USE Status expr_substitute_known(Arena *arena, const Expr **expr);

// Whether it is known to be null in every row.
bool expr_is_null(const Expr *expr);

// Returns the status of a failure over types. If `expr` is a column that a reader left as text, the
// message gains the reason.
Status expr_blame_text(const Expr *expr, Status status, Error *error);

// Whether they always give the same values.
bool expr_equal(const Expr *a, const Expr *b);

// As ES|QL, for EXPLAIN.
MUST_USE Status expr_format(const Expr *expr, Buffer *text);
