#include "plan/value_range.h"

#include <math.h>

enum { ON_A_LINE = TYPES_NUMERIC | TYPES_INSTANT };

// How many units of a cast's argument make one of its result; 0 if the cast keeps no order.
static long double cast_scale(Type from, Type to) {
    if (!type_in(from, ON_A_LINE) || !type_in(to, ON_A_LINE)) {
        return 0;
    }
    if (type_in(from, TYPES_INSTANT) && type_in(to, TYPES_INSTANT)) {
        return (long double)type_ticks_per_second(from) / (long double)type_ticks_per_second(to);
    }
    // As a number, a date in microseconds is its milliseconds.
    return from == TYPE_DATE_MICROS ? 1000 : to != TYPE_DATE_MICROS;
}

// The argument whose order the call keeps; or NULL.
static const Expr *ordering_argument(const Expr *expr) {
    if (expr->kind != EXPR_CALL) {
        return NULL;
    }
    if (expr_role(expr) == ROLE_CAST) {
        return cast_scale(expr->args[0]->type, expr->type) != 0 ? expr->args[0] : NULL;
    }
    for (size_t i = 0; expr->rounds_down_by > 0 && i < expr->arg_count; i++) {
        if (expr->args[i]->type == expr->type) {
            return expr->args[i];
        }
    }
    return NULL;
}

const Expr *range_column(const Expr *expr) {
    const Expr *inner = ordering_argument(expr);
    while (inner && inner->kind != EXPR_COLUMN) {
        inner = ordering_argument(inner);
    }
    return inner && !inner->multivalued ? inner : NULL;
}

ValueRange range_of_value(const Expr *expr, Value value) {
    long double point = expr->type == TYPE_DOUBLE          ? (long double)value.real
                        : expr->type == TYPE_INTEGER       ? (long double)value.int32
                        : expr->type == TYPE_UNSIGNED_LONG ? (long double)value.uint64
                                                           : (long double)value.int64;
    return (ValueRange){point, point};
}

// Allows for the rounding of doubles.
static ValueRange widen(ValueRange range, long double by) {
    return (ValueRange){range.least - by - fabsl(range.least) * 0x1p-50L,
                        range.most + by + fabsl(range.most) * 0x1p-50L};
}

ValueRange range_under(const Expr *expr, ValueRange range) {
    for (const Expr *inner; (inner = ordering_argument(expr)); expr = inner) {
        if (expr_role(expr) == ROLE_CAST) {
            long double scale = cast_scale(inner->type, expr->type);
            range = widen(range, expr->type != TYPE_DOUBLE);
            range = (ValueRange){range.least * scale, range.most * scale};
        } else if (expr->type == TYPE_DOUBLE) {
            range = widen(range, expr->rounds_down_by * 0x1p-50L);
            range.most += expr->rounds_down_by;
        } else {
            range.most += expr->rounds_down_by * (1 + 0x1p-50L) - 1;
        }
    }
    return range;
}

bool range_end_value(Type type, long double end, bool is_least, Value *value) {
    if (type == TYPE_DOUBLE) {
        value->real = (double)end;
        return isfinite(value->real);
    }
    end = is_least ? ceill(end) : floorl(end);
    long double limit = type == TYPE_INTEGER ? 0x1p31L : 0x1p63L;
    bool is_unsigned = type == TYPE_UNSIGNED_LONG;
    if (!(is_unsigned ? end >= 0 && end < 0x1p64L : end >= -limit && end < limit)) {
        return false;
    }
    *value = is_unsigned            ? (Value){.uint64 = (uint64_t)end}
             : type == TYPE_INTEGER ? (Value){.int32 = (int32_t)end}
                                    : (Value){.int64 = (int64_t)end};
    return true;
}
