// Math that keeps a number's type: rounding and signs.
#include <math.h>
#include <stdlib.h>

#include "base/number.h"
#include "functions/kernel.h"

static const char OVERFLOW[] = "the result overflows its type";

// ---- Signs

#define SIGN_KERNELS(suffix, T, Unsigned)                                              \
    static inline bool magnitude_##suffix(T value, T *result) {                        \
        *result = (T)(value < 0 ? -(Unsigned)value : (Unsigned)value);                 \
        return *result >= 0;                                                           \
    }                                                                                  \
    static inline bool signed_like_##suffix(T value, double sign, T *result) {         \
        *result = (T)((value < 0) != (sign < 0) ? -(Unsigned)value : (Unsigned)value); \
        return (sign < 0) | (*result >= 0);                                            \
    }                                                                                  \
    UNARY_KERNEL(absolute_##suffix, T, T, magnitude_##suffix, OVERFLOW)                \
    BINARY_KERNEL(copy_sign_##suffix, T, double, T, signed_like_##suffix, OVERFLOW)

SIGN_KERNELS(int32, int32_t, uint32_t)
SIGN_KERNELS(int64, int64_t, uint64_t)

static inline bool signed_like_double(double value, double sign, double *result) {
    *result = copysign(value, sign);
    return true;
}

BINARY_KERNEL(copy_sign_double, double, double, double, signed_like_double, NULL)

// ---- Rounding doubles

#define DOUBLE_KERNEL(name, formula)                           \
    static inline bool name##_step(double x, double *result) { \
        *result = (formula);                                   \
        return true;                                           \
    }                                                          \
    UNARY_KERNEL(name, double, double, name##_step, NULL)

static inline double nearest_whole(double value) {
    return copysign(round_half_up(fabs(value)), value);
}

DOUBLE_KERNEL(absolute_double, fabs(x))
DOUBLE_KERNEL(ceiling, ceil(x))
DOUBLE_KERNEL(flooring, floor(x))

// From 2^52 on a double has no fraction left to round.
VECTORIZED(void, round_to_decimals,
           (const double *in, size_t rows, double scale, double *restrict out),
           (in, rows, scale, out)) {
    for (size_t row = 0; row < rows; row++) {
        double scaled = in[row] * scale;
        double rounded = nearest_whole(scaled) / scale;
        out[row] = fabs(scaled) < 0x1p52 ? rounded : in[row];
    }
}

static void round_run(Call *call, uint32_t first, uint32_t end, int64_t decimals) {
    const double *in = CALL_ARG(call, 0, double);
    double *out = call->values;
    double size = fabs((double)decimals);
    double scale = size < 19 ? (double)powers_of_ten[(size_t)size] : pow(10, size);
    if (decimals >= 0) {
        round_to_decimals(in + first, end - first, scale, out + first);
        return;
    }
    for (uint32_t row = first; row < end; row++) {
        out[row] = isinf(scale) ? 0 : nearest_whole(in[row] / scale) * scale;
        if (isinf(out[row]) && !isinf(in[row])) {
            call_fail(call, row, OVERFLOW);
        }
    }
}

static Status round_double(Call *call) {
    if (call->arg_count == 1) {
        round_run(call, 0, call->rows, call->bound ? *(const int64_t *)call->bound : 0);
        return STATUS_OK;
    }
    FOR_EACH_ROW (call, row) {
        round_run(call, row, row + 1, CALL_ARG(call, 1, int64_t)[row]);
    }
    return STATUS_OK;
}

// ---- Rounding whole numbers

// False when the result is above `most`.
static inline bool round_magnitude(uint64_t *magnitude, int64_t decimals, uint64_t most) {
    if (decimals >= 0 || decimals <= -(int64_t)COUNT_OF(powers_of_ten)) {
        *magnitude = decimals >= 0 ? *magnitude : 0;
        return true;
    }
    uint64_t unit = powers_of_ten[-decimals];
    uint64_t rest = *magnitude % unit;
    return !__builtin_add_overflow(*magnitude - rest, rest >= unit / 2 ? unit : 0, magnitude) &&
           *magnitude <= most;
}

#define ROUND_SIGNED(suffix, T, most)                                           \
    static inline bool rounded_##suffix(T value, int64_t decimals, T *result) { \
        uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;    \
        bool fits = round_magnitude(&magnitude, decimals, most);                \
        *result = (T)(value < 0 ? -magnitude : magnitude);                      \
        return fits;                                                            \
    }                                                                           \
    BINARY_KERNEL(round_##suffix, T, int64_t, T, rounded_##suffix, OVERFLOW)

ROUND_SIGNED(int32, int32_t, INT32_MAX)
ROUND_SIGNED(int64, int64_t, INT64_MAX)

static inline bool rounded_uint64(uint64_t value, int64_t decimals, uint64_t *result) {
    *result = value;
    return round_magnitude(result, decimals, UINT64_MAX);
}

BINARY_KERNEL(round_uint64, uint64_t, int64_t, uint64_t, rounded_uint64, OVERFLOW)

static Status bind_round(Binding *binding, UNUSED Error *error) {
    if (binding->arg_count == 2 && !binding->constants[1]) {
        return STATUS_OK;
    }
    int64_t decimals = binding->arg_count == 2 ? binding_value(binding, 1).int64 : 0;
    if (binding->type == TYPE_DOUBLE || decimals >= 0) {
        binding->kernel = binding->type == TYPE_DOUBLE ? round_double : copy_first_argument;
        binding->input_count = 1;
    }
    return binding_keep(binding, &decimals, sizeof decimals);
}

// ---- ROUND_TO

typedef struct {
    void *ascending;
    size_t count;
} Points;

enum { MAX_SCANNED_POINTS = 16 };

// A few points are tried one after another on all rows; more are searched.
#define ROUND_TO_KERNEL(suffix, T)                                             \
    VECTORIZED(void, scan_points_##suffix,                                     \
               (Points points, const T *in, size_t rows, T *restrict out),     \
               (points, in, rows, out)) {                                      \
        for (size_t i = 0; i < points.count; i++) {                            \
            T point = ((const T *)points.ascending)[i];                        \
            for (size_t row = 0; row < rows; row++) {                          \
                out[row] = i == 0 || point <= in[row] ? point : out[row];      \
            }                                                                  \
        }                                                                      \
    }                                                                          \
    static Status round_to_##suffix(Call *call) {                              \
        const Points points = *(const Points *)call->bound;                    \
        const T *in = CALL_ARG(call, 0, T);                                    \
        if (points.count <= MAX_SCANNED_POINTS) {                              \
            scan_points_##suffix(points, in, call->rows, call->values);        \
            return STATUS_OK;                                                  \
        }                                                                      \
        for (uint32_t row = 0, rows = call->rows; row < rows; row++) {         \
            const T *point = points.ascending;                                 \
            for (size_t count = points.count; count > 1; count -= count / 2) { \
                point += (size_t)(point[count / 2] <= in[row]) * (count / 2);  \
            }                                                                  \
            ((T *)call->values)[row] = *point;                                 \
        }                                                                      \
        return STATUS_OK;                                                      \
    }

ROUND_TO_KERNEL(int32, int32_t)
ROUND_TO_KERNEL(int64, int64_t)
ROUND_TO_KERNEL(double, double)

static int compare_points(const void *a, const void *b, void *type) {
    Type known = *(const Type *)type;
    return value_compare(known, values_get(known, a, 0), values_get(known, b, 0));
}

static Status bind_round_to(Binding *binding, UNUSED Error *error) {
    Type type = binding->type;
    Points points = {.count = binding->arg_count - 1};
    TRY_ALLOC(points.ascending = arena_alloc(binding->arena, points.count * type_width(type)));
    for (size_t i = 0; i < points.count; i++) {
        values_set(type, points.ascending, i, binding_value(binding, i + 1));
    }
    qsort_r(points.ascending, points.count, type_width(type), compare_points, &type);
    binding->kernel = type == TYPE_DOUBLE    ? round_to_double
                      : type == TYPE_INTEGER ? round_to_int32
                                             : round_to_int64;
    binding->input_count = 1;
    return binding_keep(binding, &points, sizeof points);
}

// ---- Table

enum {
    DOUBLE = TYPE_BIT(TYPE_DOUBLE),
    INTEGER = TYPE_BIT(TYPE_INTEGER),
    LONG = TYPE_BIT(TYPE_LONG),
    UNSIGNED = TYPE_BIT(TYPE_UNSIGNED_LONG),
};

#define UNARY(types, function) \
    { {{types}}, .kernel = (function) }
#define WITH_SIGN(types, function) \
    { {{types}, {TYPES_SIGNED, .as = TYPE_DOUBLE}}, .kernel = (function) }
#define WITH_DECIMALS(types, function) \
    { {{types}, {INTEGER | LONG, .as = TYPE_LONG, .optional = true}}, .kernel = (function) }
#define WITH_POINTS(types) \
    { {{types, .unify = true}, {types, .unify = true, .constant = true}}, .variadic = true }

static const Function functions[] = {
    {
        .name = "abs",
        .usage = "ABS(x)",
        .doc = "The number without its sign.",
        SIGNATURES(UNARY(DOUBLE, absolute_double), UNARY(INTEGER, absolute_int32),
                   UNARY(LONG, absolute_int64), UNARY(UNSIGNED, copy_first_argument)),
    },
    {
        .name = "copy_sign",
        .usage = "COPY_SIGN(magnitude, sign)",
        .doc = "The first number with the sign of the second.",
        SIGNATURES(WITH_SIGN(DOUBLE, copy_sign_double), WITH_SIGN(INTEGER, copy_sign_int32),
                   WITH_SIGN(LONG, copy_sign_int64)),
    },
    {
        .name = "ceil",
        .usage = "CEIL(x)",
        .doc = "Rounds up to a whole number.",
        SIGNATURES(UNARY(DOUBLE, ceiling), UNARY(INTEGER | LONG | UNSIGNED, copy_first_argument)),
    },
    {
        .name = "floor",
        .usage = "FLOOR(x)",
        .doc = "Rounds down to a whole number.",
        SIGNATURES(UNARY(DOUBLE, flooring), UNARY(INTEGER | LONG | UNSIGNED, copy_first_argument)),
    },
    {
        .name = "round",
        .usage = "ROUND(x[, decimals])",
        .doc = "Rounds to the nearest, and a half away from zero. Negative decimals round to tens, "
               "hundreds and so on.",
        SIGNATURES(WITH_DECIMALS(DOUBLE, round_double), WITH_DECIMALS(INTEGER, round_int32),
                   WITH_DECIMALS(LONG, round_int64), WITH_DECIMALS(UNSIGNED, round_uint64)),
        .bind = bind_round,
    },
    {
        .name = "round_to",
        .usage = "ROUND_TO(value, point, ...)",
        .doc = "The greatest point that is not above the value; else the least point.",
        SIGNATURES(WITH_POINTS(TYPES_SIGNED | TYPES_INSTANT)),
        .bind = bind_round_to,
    },
};

const FunctionFamily rounding_functions = FUNCTION_FAMILY("Math", functions);
