// Functions that choose one of their arguments.
#include "functions/kernel.h"

// ---- GREATEST, LEAST and CLAMP

#define SMALLER(a, b) ((b) < (a))
#define SMALLER_DOUBLE(a, b) (((b) < (a)) | ((a) != (a))) // NaN sorts last
#define SMALLER_STR(a, b) (str_compare(b, a) < 0)

// Replaces each of `best` by the one of `other` where that is greater, or less.
typedef void (*Contest)(void *best, const void *other, size_t rows, bool greatest);

#define CONTEST(suffix, T, second_is_smaller)                                                 \
    VECTORIZED(void, contest_##suffix,                                                        \
               (void *restrict best, const void *other, size_t rows, bool greatest),          \
               (best, other, rows, greatest)) {                                               \
        for (size_t row = 0; row < rows; row++) {                                             \
            T mine = ((T *)best)[row];                                                        \
            T theirs = ((const T *)other)[row];                                               \
            bool replace =                                                                    \
                greatest ? second_is_smaller(theirs, mine) : second_is_smaller(mine, theirs); \
            ((T *)best)[row] = replace ? theirs : mine;                                       \
        }                                                                                     \
    }

CONTEST(bool, uint8_t, SMALLER)
CONTEST(int32, int32_t, SMALLER)
CONTEST(int64, int64_t, SMALLER)
CONTEST(uint64, uint64_t, SMALLER)
CONTEST(double, double, SMALLER_DOUBLE)
CONTEST(str, Str, SMALLER_STR)

static void contest(Call *call, const void *other, bool greatest) {
#define BY_STORAGE(storage, suffix, T) [storage] = contest_##suffix,
    static const Contest contests[] = {[STORAGE_STR] = contest_str,
                                       FOR_EACH_SCALAR_STORAGE(BY_STORAGE)};
    contests[type_storage(call->type)](call->values, other, call->rows, greatest);
}

// One value a row: a multivalue gives its own greatest or least. Null rows are marked.
static Status extreme_of_cells(Call *call, const Vector *arg, bool greatest, const void **values) {
    *values = arg->values;
    for (uint32_t row = 0; arg->nulls && row < call->rows; row++) {
        call->nulls[row] |= arg->nulls[row];
    }
    if (!arg->offsets) {
        return STATUS_OK;
    }
    void *extremes;
    TRY_ALLOC(*values = extremes = arena_alloc(call->arena, call->rows * type_width(arg->type)));
    for (uint32_t row = 0; row < call->rows; row++) {
        Cell cell = vector_cell(arg, row);
        Value best = harmless_value(arg->type);
        for (uint32_t i = 0; i < cell.count; i++) {
            Value value = cell_value(cell, i);
            best = i == 0 || (value_compare(arg->type, value, best) > 0) == greatest ? value : best;
        }
        call->nulls[row] |= cell.count == 0;
        values_set(arg->type, extremes, row, best);
    }
    return STATUS_OK;
}

static Status extreme(Call *call, bool greatest) {
    for (size_t i = 0; i < call->arg_count; i++) {
        const void *values;
        TRY(extreme_of_cells(call, call->args[i], greatest, &values));
        if (i == 0) {
            memcpy(call->values, values, call->rows * type_width(call->type));
        } else {
            contest(call, values, greatest);
        }
    }
    return STATUS_OK;
}

static Status greatest(Call *call) {
    return extreme(call, true);
}

static Status least(Call *call) {
    return extreme(call, false);
}

static Status clamp(Call *call) {
    TRY(copy_first_argument(call));
    contest(call, call->args[1]->values, true);
    contest(call, call->args[2]->values, false);
    return STATUS_OK;
}

// An unsigned_long between long bounds gives a long. Only without a maximum can it be too large.
static Status clamp_unsigned(Call *call, bool has_min, bool has_max) {
    FOR_EACH_ROW (call, row) {
        uint64_t value = CALL_ARG(call, 0, uint64_t)[row];
        int64_t result = (int64_t)MIN(value, INT64_MAX);
        result = has_min ? MAX(result, CALL_ARG(call, 1, int64_t)[row]) : result;
        result = has_max ? MIN(result, CALL_ARG(call, 1 + has_min, int64_t)[row]) : result;
        ((int64_t *)call->values)[row] = result;
        if (!has_max && value > INT64_MAX) {
            call_fail(call, row, "the result overflows its type");
        }
    }
    return STATUS_OK;
}

static Status clamp_to_longs(Call *call) {
    return clamp_unsigned(call, true, true);
}

static Status raise_to_long(Call *call) {
    return clamp_unsigned(call, true, false);
}

static Status lower_to_long(Call *call) {
    return clamp_unsigned(call, false, true);
}

// ---- Table

enum { LONG = TYPE_BIT(TYPE_LONG), UNSIGNED = TYPE_BIT(TYPE_UNSIGNED_LONG) };

#define ALIKE \
    { TYPES_ANY, .unify = true }
#define ALIKE_OR_SPAN \
    { TYPES_ANY | TYPES_SPAN, .unify = true }

static const Function functions[] = {
    {
        .name = "case",
        .usage = "CASE(condition, value, ...[, otherwise])",
        .doc =
            "The value after the first true condition; else the last, unpaired argument, or null.",
        SIGNATURES({{{TYPE_BIT(TYPE_BOOLEAN)}, ALIKE_OR_SPAN}, .variadic = true}),
        .input = TAKES_WHOLE_CELLS,
        .yields = YIELDS_AS_ARGUMENTS,
        .role = ROLE_CASE,
    },
    {
        .name = "coalesce",
        .usage = "COALESCE(value, ...)",
        .doc = "The first argument that is not null.",
        SIGNATURES({{ALIKE_OR_SPAN}, .variadic = true}),
        .input = TAKES_WHOLE_CELLS,
        .yields = YIELDS_AS_ARGUMENTS,
        .role = ROLE_COALESCE,
    },
    {
        .name = "greatest",
        .usage = "GREATEST(value, ...)",
        .ranks_values = true,
        .doc = "The greatest of all the arguments' values; null if any argument is null.",
        SIGNATURES({{ALIKE}, .variadic = true, .kernel = greatest}),
        .input = TAKES_WHOLE_CELLS,
    },
    {
        .name = "least",
        .usage = "LEAST(value, ...)",
        .ranks_values = true,
        .doc = "The least of all the arguments' values; null if any argument is null.",
        SIGNATURES({{ALIKE}, .variadic = true, .kernel = least}),
        .input = TAKES_WHOLE_CELLS,
    },
    {
        .name = "clamp",
        .usage = "CLAMP(value, min, max)",
        .doc = "The value, raised to min or lowered to max.",
        SIGNATURES({{{UNSIGNED}, {LONG}, {LONG}}, .returns = TYPE_LONG, .kernel = clamp_to_longs},
                   {{ALIKE, ALIKE, ALIKE}, .kernel = clamp}),
    },
    {
        .name = "clamp_min",
        .usage = "CLAMP_MIN(value, min)",
        .doc = "The value, or min if that is greater.",
        SIGNATURES({{{UNSIGNED}, {LONG}}, .returns = TYPE_LONG, .kernel = raise_to_long},
                   {{ALIKE, ALIKE}, .kernel = greatest}),
    },
    {
        .name = "clamp_max",
        .usage = "CLAMP_MAX(value, max)",
        .doc = "The value, or max if that is less.",
        SIGNATURES({{{UNSIGNED}, {LONG}}, .returns = TYPE_LONG, .kernel = lower_to_long},
                   {{ALIKE, ALIKE}, .kernel = least}),
    },
};

const FunctionFamily conditional_functions = FUNCTION_FAMILY("Conditions", functions);
