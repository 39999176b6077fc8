// Functions of real numbers. A result that is not a finite number gives null.
#include <float.h>
#include <math.h>

#include "functions/kernel.h"

static const char NOT_FINITE[] = "the result is not a finite number";

// `formula` is an expression of `x`. A NaN or an infinity that was read from a file passes through.
#define REAL_FUNCTION(name, formula)                               \
    static inline bool name##_step(double x, double *result) {     \
        *result = (formula);                                       \
        return (fabs(*result) <= DBL_MAX) | !(fabs(x) <= DBL_MAX); \
    }                                                              \
    UNARY_KERNEL(name, double, double, name##_step, NOT_FINITE)

// The same, of `x` and `y`.
#define REAL_FUNCTION_OF_TWO(name, formula)                                                \
    static inline bool name##_step(double x, double y, double *result) {                   \
        *result = (formula);                                                               \
        return (fabs(*result) <= DBL_MAX) | !(fabs(x) <= DBL_MAX) | !(fabs(y) <= DBL_MAX); \
    }                                                                                      \
    BINARY_KERNEL(name, double, double, double, name##_step, NOT_FINITE)

REAL_FUNCTION(sine, sin(x))
REAL_FUNCTION(cosine, cos(x))
REAL_FUNCTION(tangent, tan(x))
REAL_FUNCTION(arc_sine, asin(x))
REAL_FUNCTION(arc_cosine, acos(x))
REAL_FUNCTION(arc_tangent, atan(x))
REAL_FUNCTION(hyperbolic_sine, sinh(x))
REAL_FUNCTION(hyperbolic_cosine, cosh(x))
REAL_FUNCTION(hyperbolic_tangent, tanh(x))
REAL_FUNCTION(area_sine, asinh(x))
REAL_FUNCTION(area_cosine, acosh(x))
REAL_FUNCTION(area_tangent, atanh(x))
REAL_FUNCTION(square, (x * x))
REAL_FUNCTION(square_root, sqrt(x))
REAL_FUNCTION(cube_root, cbrt(x))
REAL_FUNCTION(exponential, exp(x))
REAL_FUNCTION(natural_logarithm, log(x))
REAL_FUNCTION(common_logarithm, log10(x))
REAL_FUNCTION(degrees, (x * (180 / M_PI)))
REAL_FUNCTION(radians, (x * (M_PI / 180)))
REAL_FUNCTION(sign, x > 0 ? 1 : x < 0 ? -1 : x)

// The C library guards against overflow, at several times the cost.
static inline double distance(double x, double y) {
    double squared = x * x + y * y;
    return LIKELY(squared > 0x1p-900 && squared <= DBL_MAX) ? sqrt(squared) : hypot(x, y);
}

static inline double times_power_of_two(double x, double exponent) {
    if (LIKELY(fabs(exponent) < DBL_MAX_EXP - 1)) {
        Value factor = {.int64 = ((int64_t)exponent + DBL_MAX_EXP - 1) << (DBL_MANT_DIG - 1)};
        return x * factor.real;
    }
    return scalbn(x, (int)MAX(MIN(exponent, INT16_MAX), INT16_MIN));
}

REAL_FUNCTION_OF_TWO(angle, atan2(x, y))
REAL_FUNCTION_OF_TWO(hypotenuse, distance(x, y))
REAL_FUNCTION_OF_TWO(power, pow(x, y))
REAL_FUNCTION_OF_TWO(scaled, times_power_of_two(x, y))

static Status logarithm(Call *call) {
    const double *bases = CALL_ARG(call, 0, double);
    const double *values = CALL_ARG(call, 1, double);
    double *out = call->values;
    double base = 1;
    double divisor = 0;
    FOR_EACH_ROW (call, row) {
        if (bases[row] != base) {
            base = bases[row];
            divisor = log10(base);
        }
        out[row] = log10(values[row]) / divisor;
        if (base <= 0 || base == 1 || values[row] <= 0) {
            call_fail(call, row, NOT_FINITE);
        }
    }
    return STATUS_OK;
}

static Status bind_power(Binding *binding, UNUSED Error *error) {
    if (binding->constants[1] && binding_value(binding, 1).real == 2) {
        binding->kernel = square;
        binding->input_count = 1;
    }
    return STATUS_OK;
}

#define REAL_CONSTANT(name, value)                   \
    static Status name(Call *call) {                 \
        FOR_EACH_ROW (call, row) {                   \
            ((double *)call->values)[row] = (value); \
        }                                            \
        return STATUS_OK;                            \
    }

REAL_CONSTANT(euler, M_E)
REAL_CONSTANT(half_turn, M_PI)
REAL_CONSTANT(full_turn, 2 * M_PI)

#define REAL \
    { TYPES_NUMERIC, .as = TYPE_DOUBLE }
#define OF_NONE(function) \
    { .returns = TYPE_DOUBLE, .kernel = (function) }
#define OF_ONE(function) \
    { {REAL}, .returns = TYPE_DOUBLE, .kernel = (function) }
#define OF_TWO(function) \
    { {REAL, REAL}, .returns = TYPE_DOUBLE, .kernel = (function) }

#define ENTRY(its_name, its_usage, its_doc, ...) \
    { .name = (its_name), .usage = (its_usage), .doc = (its_doc), SIGNATURES(__VA_ARGS__) }

static const Function functions[] = {
    ENTRY("signum", "SIGNUM(x)", "-1, 0 or 1, by the sign of x.", OF_ONE(sign)),
    ENTRY("sqrt", "SQRT(x)", "The square root.", OF_ONE(square_root)),
    ENTRY("cbrt", "CBRT(x)", "The cube root.", OF_ONE(cube_root)),
    {
        .name = "pow",
        .usage = "POW(base, exponent)",
        .doc = "The base raised to the exponent.",
        SIGNATURES(OF_TWO(power)),
        .bind = bind_power,
    },
    ENTRY("exp", "EXP(x)", "Euler's number raised to x.", OF_ONE(exponential)),
    ENTRY("log", "LOG([base, ]x)", "The logarithm; the natural one without a base.",
          OF_ONE(natural_logarithm), OF_TWO(logarithm)),
    ENTRY("log10", "LOG10(x)", "The logarithm to base 10.", OF_ONE(common_logarithm)),
    ENTRY("scalb", "SCALB(x, n)", "x times 2 to the power n.",
          {{REAL, {TYPE_BIT(TYPE_INTEGER) | TYPE_BIT(TYPE_LONG), .as = TYPE_DOUBLE}},
           .returns = TYPE_DOUBLE,
           .kernel = scaled}),
    ENTRY("hypot", "HYPOT(x, y)", "The distance from the origin to the point (x, y).",
          OF_TWO(hypotenuse)),
    ENTRY("sin", "SIN(angle)", "The sine of an angle in radians.", OF_ONE(sine)),
    ENTRY("cos", "COS(angle)", "The cosine of an angle in radians.", OF_ONE(cosine)),
    ENTRY("tan", "TAN(angle)", "The tangent of an angle in radians.", OF_ONE(tangent)),
    ENTRY("asin", "ASIN(x)", "The angle whose sine is x.", OF_ONE(arc_sine)),
    ENTRY("acos", "ACOS(x)", "The angle whose cosine is x.", OF_ONE(arc_cosine)),
    ENTRY("atan", "ATAN(x)", "The angle whose tangent is x.", OF_ONE(arc_tangent)),
    ENTRY("atan2", "ATAN2(y, x)", "The angle from the x axis to the point (x, y).", OF_TWO(angle)),
    ENTRY("sinh", "SINH(x)", "The hyperbolic sine.", OF_ONE(hyperbolic_sine)),
    ENTRY("cosh", "COSH(x)", "The hyperbolic cosine.", OF_ONE(hyperbolic_cosine)),
    ENTRY("tanh", "TANH(x)", "The hyperbolic tangent.", OF_ONE(hyperbolic_tangent)),
    ENTRY("asinh", "ASINH(x)", "The inverse of SINH.", OF_ONE(area_sine)),
    ENTRY("acosh", "ACOSH(x)", "The inverse of COSH.", OF_ONE(area_cosine)),
    ENTRY("atanh", "ATANH(x)", "The inverse of TANH.", OF_ONE(area_tangent)),
    {
        .name = "to_degrees",
        .usage = "TO_DEGREES(radians)",
        .doc = "Each angle in degrees.",
        SIGNATURES(OF_ONE(degrees)),
        .input = TAKES_EACH_VALUE,
    },
    {
        .name = "to_radians",
        .usage = "TO_RADIANS(degrees)",
        .doc = "Each angle in radians.",
        SIGNATURES(OF_ONE(radians)),
        .input = TAKES_EACH_VALUE,
    },
    ENTRY("e", "E()", "Euler's number.", OF_NONE(euler)),
    ENTRY("pi", "PI()", "The ratio of a circle's circumference to its diameter.",
          OF_NONE(half_turn)),
    ENTRY("tau", "TAU()", "The ratio of a circle's circumference to its radius.",
          OF_NONE(full_turn)),
};

const FunctionFamily math_functions = FUNCTION_FAMILY("Math", functions);
