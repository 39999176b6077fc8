// Works back from the values of a bucket or cast to those of the column under it, so that the
// column's statistics can judge `DATE_TRUNC(1 day, ts) == "2024-03-01"`.
#pragma once

#include "expr/expr.h"

// Both ends are included, and may be infinite. A long double holds every long exactly.
typedef struct {
    long double least;
    long double most;
} ValueRange;

// The single-valued column under one or more buckets and casts of numbers or dates; else NULL.
const Expr *range_column(const Expr *expr);

// `expr` has such a column, and `value` is of its type.
ValueRange range_of_value(const Expr *expr, Value value);

// A range that holds every value of the column for which `expr` lies in `range`.
ValueRange range_under(const Expr *expr, ValueRange range);

// The end of a range as a value of a type, rounded inwards. False if it excludes no value, or all.
bool range_end_value(Type type, long double end, bool is_least, Value *value);
