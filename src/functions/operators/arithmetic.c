// + - * / % and negation. Overflow and division by zero give null.
#include <float.h>
#include <math.h>

#include "base/divider.h"
#include "data/time_span.h"
#include "functions/dates/shift.h"
#include "functions/kernel.h"

static const char OVERFLOW[] = "the result overflows its type";
static const char BY_ZERO[] = "/ by zero";

// ---- Steps

// Sums wrap, and then look at the signs: unlike the overflow flag, that vectorizes.
#define SIGNED_STEPS(suffix, T, Unsigned, least)                  \
    static inline bool sum_##suffix(T a, T b, T *result) {        \
        T sum = *result = (T)((Unsigned)a + (Unsigned)b);         \
        return ((a ^ sum) & (b ^ sum)) >= 0;                      \
    }                                                             \
    static inline bool difference_##suffix(T a, T b, T *result) { \
        T difference = *result = (T)((Unsigned)a - (Unsigned)b);  \
        return ((a ^ b) & (a ^ difference)) >= 0;                 \
    }                                                             \
    static inline bool negative_##suffix(T a, T *result) {        \
        return difference_##suffix(0, a, result);                 \
    }                                                             \
    static inline bool quotient_##suffix(T a, T b, T *result) {   \
        bool valid = (b != 0) & ((a != (least)) | (b != -1));     \
        *result = truncated_##suffix(a, valid ? b : 1);           \
        return valid;                                             \
    }                                                             \
    static inline bool remainder_##suffix(T a, T b, T *result) {  \
        T divisor = ((b == 0) | (b == -1)) ? 1 : b;               \
        *result = a - truncated_##suffix(a, divisor) * divisor;   \
        return b != 0;                                            \
    }

// Exact, and there is a vector instruction for it.
static inline int32_t truncated_int32(int32_t a, int32_t b) {
    return (int32_t)((double)a / b);
}

static inline int64_t truncated_int64(int64_t a, int64_t b) {
    return a / b;
}

SIGNED_STEPS(int32, int32_t, uint32_t, INT32_MIN)
SIGNED_STEPS(int64, int64_t, uint64_t, INT64_MIN)

static inline bool product_int32(int32_t a, int32_t b, int32_t *result) {
    int64_t product = (int64_t)a * b;
    *result = (int32_t)((uint32_t)a * (uint32_t)b);
    return (int32_t)(product >> 32) == *result >> 31;
}

static inline bool product_int64(int64_t a, int64_t b, int64_t *result) {
    return !__builtin_mul_overflow(a, b, result);
}

static inline bool sum_uint64(uint64_t a, uint64_t b, uint64_t *result) {
    *result = a + b;
    return b <= ~a;
}

static inline bool difference_uint64(uint64_t a, uint64_t b, uint64_t *result) {
    *result = a - b;
    return b <= a;
}

static inline bool product_uint64(uint64_t a, uint64_t b, uint64_t *result) {
    return !__builtin_mul_overflow(a, b, result);
}

static inline bool quotient_uint64(uint64_t a, uint64_t b, uint64_t *result) {
    *result = a / (b ? b : 1);
    return b != 0;
}

static inline bool remainder_uint64(uint64_t a, uint64_t b, uint64_t *result) {
    *result = a % (b ? b : 1);
    return b != 0;
}

// A NaN or an infinity that was read from a file passes through; none is made.
static inline bool stays_finite(double a, double b, double result) {
    return (fabs(result) <= DBL_MAX) | !(fabs(a) <= DBL_MAX) | !(fabs(b) <= DBL_MAX);
}

static inline bool sum_double(double a, double b, double *result) {
    return stays_finite(a, b, *result = a + b);
}

static inline bool difference_double(double a, double b, double *result) {
    return stays_finite(a, b, *result = a - b);
}

static inline bool product_double(double a, double b, double *result) {
    return stays_finite(a, b, *result = a * b);
}

static inline bool quotient_double(double a, double b, double *result) {
    return stays_finite(a, b, *result = a / b) & (b != 0);
}

// The C library's fmod takes a step for each bit of the quotient. With a whole divisor, and below
// 2^53, this product and difference are exact.
static inline bool remainder_double(double a, double b, double *result) {
    double size = fabs(a);
    double divisor = fabs(b);
    if (size < 0x1p52 && divisor >= 1 && divisor < 0x1p52 && divisor == (double)(int64_t)divisor) {
        double rest = size - (double)(int64_t)(size / divisor) * divisor;
        *result = copysign(rest < 0 ? rest + divisor : rest, a);
    } else {
        *result = fmod(a, b);
    }
    return b != 0;
}

static inline bool negative_double(double a, double *result) {
    *result = -a;
    return true;
}

static inline bool sum_period(Period a, Period b, Period *result) {
    *result = a;
    return !time_span_is_endless(TYPE_DATE_PERIOD, (Value){.period = a}) &&
           !time_span_is_endless(TYPE_DATE_PERIOD, (Value){.period = b}) &&
           sum_int32(a.months, b.months, &result->months) &&
           sum_int32(a.days, b.days, &result->days);
}

static inline bool negative_period(Period a, Period *result) {
    *result = a;
    return negative_int32(a.months, &result->months) && negative_int32(a.days, &result->days);
}

static inline bool difference_period(Period a, Period b, Period *result) {
    return negative_period(b, result) && sum_period(a, *result, result);
}

// ---- Kernels

#define ARITHMETIC_KERNELS(suffix, T)                                                       \
    BINARY_KERNEL(add_##suffix, T, T, T, sum_##suffix, OVERFLOW)                            \
    BINARY_KERNEL(subtract_##suffix, T, T, T, difference_##suffix, OVERFLOW)                \
    BINARY_KERNEL(multiply_##suffix, T, T, T, product_##suffix, OVERFLOW)                   \
    BINARY_KERNEL(divide_##suffix, T, T, T, quotient_##suffix, b == 0 ? BY_ZERO : OVERFLOW) \
    BINARY_KERNEL(modulo_##suffix, T, T, T, remainder_##suffix, BY_ZERO)

ARITHMETIC_KERNELS(int32, int32_t)
ARITHMETIC_KERNELS(int64, int64_t)
ARITHMETIC_KERNELS(uint64, uint64_t)
ARITHMETIC_KERNELS(double, double)
BINARY_KERNEL(add_period, Period, Period, Period, sum_period, OVERFLOW)
BINARY_KERNEL(subtract_period, Period, Period, Period, difference_period, OVERFLOW)
UNARY_KERNEL(negate_int32, int32_t, int32_t, negative_int32, OVERFLOW)
UNARY_KERNEL(negate_int64, int64_t, int64_t, negative_int64, OVERFLOW)
UNARY_KERNEL(negate_double, double, double, negative_double, OVERFLOW)
UNARY_KERNEL(negate_period, Period, Period, negative_period, OVERFLOW)

// ---- Division by a constant

typedef struct {
    Divider divider;
    int64_t divisor;
    bool wants_remainder;
} ConstantDivision;

#define CONSTANT_DIVISION(suffix, T, Unsigned, divide)                                      \
    VECTORIZED(void, divide_all_##suffix,                                                   \
               (const T *in, size_t rows, ConstantDivision by, T *restrict out),            \
               (in, rows, by, out)) {                                                       \
        for (size_t row = 0; row < rows; row++) {                                           \
            Unsigned sign = in[row] < 0 ? ~(Unsigned)0 : 0;                                 \
            T quotient =                                                                    \
                (T)((divide(by.divider, ((Unsigned)in[row] ^ sign) - sign) ^ sign) - sign); \
            out[row] = by.wants_remainder ? in[row] - quotient * (T)by.divisor : quotient;  \
        }                                                                                   \
    }                                                                                       \
    static Status divide_##suffix##_by_constant(Call *call) {                               \
        const ConstantDivision *by = call->bound;                                           \
        divide_all_##suffix(CALL_ARG(call, 0, T), call->rows, *by, call->values);           \
        return STATUS_OK;                                                                   \
    }

CONSTANT_DIVISION(int32, int32_t, uint32_t, divider_divide_small)
CONSTANT_DIVISION(int64, int64_t, uint64_t, divider_divide)

static Status bind_division(Binding *binding, UNUSED Error *error) {
    bool narrow = binding->type == TYPE_INTEGER;
    if (!binding->constants[1] || (!narrow && binding->type != TYPE_LONG)) {
        return STATUS_OK;
    }
    Value value = binding_value(binding, 1);
    int64_t divisor = narrow ? value.int32 : value.int64;
    if (divisor < 2) {
        return STATUS_OK;
    }
    ConstantDivision by = {divider_of((uint64_t)divisor), divisor,
                           binding->kernel == modulo_int32 || binding->kernel == modulo_int64};
    binding->kernel = narrow ? divide_int32_by_constant : divide_int64_by_constant;
    binding->input_count = 1;
    return binding_keep(binding, &by, sizeof by);
}

// ---- Table

enum {
    UP_TO_LONG = TYPE_BIT(TYPE_INTEGER) | TYPE_BIT(TYPE_LONG),
    UP_TO_UNSIGNED_LONG = UP_TO_LONG | TYPE_BIT(TYPE_UNSIGNED_LONG),
};

#define PAIR(types, function) \
    { {{types, .unify = true}, {types, .unify = true}}, .kernel = (function) }

#define NUMBER_PAIRS(verb)                                                      \
    PAIR(TYPE_BIT(TYPE_INTEGER), verb##_int32), PAIR(UP_TO_LONG, verb##_int64), \
        PAIR(UP_TO_UNSIGNED_LONG, verb##_uint64), PAIR(TYPES_NUMERIC, verb##_double)

static const Function functions[] = {
    {
        .name = "+",
        .usage = "a + b",
        .doc = "Adds numbers or spans, or moves a date forward by a span.",
        SIGNATURES(NUMBER_PAIRS(add), PAIR(TYPE_BIT(TYPE_DATE_PERIOD), add_period),
                   PAIR(TYPE_BIT(TYPE_TIME_DURATION), add_int64),
                   {{{TYPES_INSTANT}, {TYPES_SPAN}}, .kernel = date_plus_span},
                   {{{TYPES_SPAN}, {TYPES_INSTANT, .unify = true}}, .kernel = span_plus_date}),
    },
    {
        .name = "-",
        .usage = "a - b",
        .doc = "Subtracts numbers or spans, or moves a date back by a span.",
        SIGNATURES(NUMBER_PAIRS(subtract), PAIR(TYPE_BIT(TYPE_DATE_PERIOD), subtract_period),
                   PAIR(TYPE_BIT(TYPE_TIME_DURATION), subtract_int64),
                   {{{TYPES_INSTANT}, {TYPES_SPAN}}, .kernel = date_minus_span}),
    },
    {
        .name = "*",
        .usage = "a * b",
        .doc = "Multiplies.",
        SIGNATURES(NUMBER_PAIRS(multiply)),
    },
    {
        .name = "/",
        .usage = "a / b",
        .doc = "Divides. Whole numbers give a whole number, rounded toward zero.",
        SIGNATURES(NUMBER_PAIRS(divide)),
        .bind = bind_division,
    },
    {
        .name = "%",
        .usage = "a % b",
        .doc = "The remainder of a division, with the sign of a.",
        SIGNATURES(NUMBER_PAIRS(modulo)),
        .bind = bind_division,
    },
    {
        .name = "negate",
        .usage = "-a",
        .doc = "Changes the sign of a number or a span.",
        SIGNATURES({{{TYPE_BIT(TYPE_DOUBLE)}}, .kernel = negate_double},
                   {{{TYPE_BIT(TYPE_INTEGER)}}, .kernel = negate_int32},
                   {{{TYPE_BIT(TYPE_LONG) | TYPE_BIT(TYPE_TIME_DURATION)}}, .kernel = negate_int64},
                   {{{TYPE_BIT(TYPE_DATE_PERIOD)}}, .kernel = negate_period}),
    },
};

const FunctionFamily arithmetic_operators = FUNCTION_FAMILY("Operators", functions);
