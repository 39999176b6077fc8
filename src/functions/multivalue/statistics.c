// Multivalue functions that reduce a row's numbers to one. Whole numbers are worked on in 128 bits,
// so only a result can overflow.
#include <math.h>

#include "functions/multivalue/cells.h"

typedef __int128 Wide;

static ALWAYS_INLINE Wide whole_at(Storage storage, const void *values, size_t index) {
    return storage == STORAGE_INT32   ? ((const int32_t *)values)[index]
           : storage == STORAGE_INT64 ? (Wide)((const int64_t *)values)[index]
                                      : (Wide)((const uint64_t *)values)[index];
}

static ALWAYS_INLINE double real_at(Storage storage, const void *values, size_t index) {
    return storage == STORAGE_DOUBLE   ? ((const double *)values)[index]
           : storage == STORAGE_UINT64 ? (double)((const uint64_t *)values)[index]
                                       : (double)(int64_t)whole_at(storage, values, index);
}

static ALWAYS_INLINE void set_whole(Storage storage, Call *call, uint32_t row, Wide number) {
    if (storage == STORAGE_INT32) {
        ((int32_t *)call->values)[row] = (int32_t)number;
    } else {
        ((uint64_t *)call->values)[row] = (uint64_t)number;
    }
    if (whole_at(storage, call->values, row) != number) {
        call_fail(call, row,
                  storage == STORAGE_INT32   ? "integer overflow"
                  : storage == STORAGE_INT64 ? "long overflow"
                                             : "unsigned_long overflow");
    }
}

static inline void set_real(Call *call, uint32_t row, double number) {
    ((double *)call->values)[row] = number;
    if (!isfinite(number)) {
        call_fail(call, row, "not a finite double number");
    }
}

// Kahan's summation.
typedef struct {
    double total;
    double lost;
} RealSum;

static inline void sum_add(RealSum *sum, double number) {
    double corrected = number + sum->lost;
    double total = sum->total + corrected;
    sum->lost = corrected - (total - sum->total);
    sum->total = total;
}

static ALWAYS_INLINE double sum_reals(Storage storage, Cell cell) {
    RealSum sum = {0};
    for (uint32_t i = 0; i < cell.count; i++) {
        sum_add(&sum, real_at(storage, cell.owner->values, cell.first + i));
    }
    return sum.total;
}

// Each of the following reduces one row that is not empty.

static ALWAYS_INLINE void sum_row(Storage storage, Call *call, uint32_t row, Cell cell) {
    if (storage == STORAGE_DOUBLE) {
        set_real(call, row, sum_reals(storage, cell));
        return;
    }
    Wide sum = 0;
    for (uint32_t i = 0; i < cell.count; i++) {
        sum += whole_at(storage, cell.owner->values, cell.first + i);
    }
    set_whole(storage, call, row, sum);
}

static ALWAYS_INLINE void average_row(Storage storage, Call *call, uint32_t row, Cell cell) {
    set_real(call, row, sum_reals(storage, cell) / cell.count);
}

static ALWAYS_INLINE void weighted_sum_row(Storage storage, Call *call, uint32_t row, Cell cell) {
    Value exponent;
    if (!call_single_value(call, 1, row, &exponent)) {
        call->nulls[row] = 1;
        return;
    }
    RealSum sum = {0};
    for (uint32_t i = 0; i < cell.count; i++) {
        sum_add(&sum,
                real_at(storage, cell.owner->values, cell.first + i) / pow(i + 1, exponent.real));
    }
    set_real(call, row, sum.total);
}

static inline double real_midpoint(double a, double b) {
    return isfinite(a + b) ? (a + b) / 2 : a / 2 + b / 2;
}

// The rest need the row sorted. The mean of two whole numbers rounds down.

static ALWAYS_INLINE void median_row(Storage storage, Call *call, uint32_t row, Cell cell) {
    const void *values = cell.owner->values;
    size_t lower = cell.first + (cell.count - 1) / 2;
    size_t upper = cell.first + cell.count / 2;
    if (storage == STORAGE_DOUBLE) {
        set_real(call, row,
                 real_midpoint(real_at(storage, values, lower), real_at(storage, values, upper)));
    } else {
        set_whole(storage, call, row,
                  (whole_at(storage, values, lower) + whole_at(storage, values, upper)) >> 1);
    }
}

// Distances from the median fall and then rise, so the greatest is always at one end. This drops
// ends until it has met the middle two.
#define MIDDLE_DISTANCES(Number, number_at, middle)                                            \
    for (size_t low = cell.first, end = low + cell.count; end - low > (cell.count - 1) / 2;) { \
        Number median = number_at(storage, call->values, row);                                 \
        Number below = median - number_at(storage, cell.owner->values, low);                   \
        Number above = number_at(storage, cell.owner->values, end - 1) - median;               \
        (middle)[0] = MAX(below, above);                                                       \
        (middle)[1] = end - low > cell.count / 2 ? (middle)[0] : (middle)[1];                  \
        low += below > above;                                                                  \
        end -= !(below > above);                                                               \
    }

static ALWAYS_INLINE void deviation_row(Storage storage, Call *call, uint32_t row, Cell cell) {
    median_row(storage, call, row, cell);
    if (storage == STORAGE_DOUBLE) {
        double middle[2] = {0};
        MIDDLE_DISTANCES(double, real_at, middle)
        set_real(call, row, real_midpoint(middle[0], middle[1]));
    } else {
        Wide middle[2] = {0};
        MIDDLE_DISTANCES(Wide, whole_at, middle)
        set_whole(storage, call, row, (middle[0] + middle[1]) >> 1);
    }
}

static ALWAYS_INLINE void percentile_row(Storage storage, Call *call, uint32_t row, Cell cell) {
    Value percent;
    if (!call_single_value(call, 1, row, &percent)) {
        call->nulls[row] = 1;
        return;
    }
    if (!(percent.real >= 0 && percent.real <= 100)) {
        call_fail(call, row, "the percentile must be a number between 0 and 100");
        return;
    }
    double rank = percent.real / 100 * (cell.count - 1);
    double fraction = rank - floor(rank);
    size_t lower = cell.first + (size_t)rank;
    size_t upper = lower + (fraction > 0);
    const void *values = cell.owner->values;
    if (storage == STORAGE_DOUBLE) {
        double low = real_at(storage, values, lower);
        double high = real_at(storage, values, upper);
        set_real(call, row,
                 isfinite(high - low) ? low + fraction * (high - low)
                                      : low * (1 - fraction) + high * fraction);
        return;
    }
    Wide low = whole_at(storage, values, lower);
    uint64_t gap = (uint64_t)(whole_at(storage, values, upper) - low);
    bool fits_double = gap < UINT64_C(1) << 53;
    set_whole(storage, call, row,
              low + (fits_double ? (uint64_t)(fraction * (double)gap)
                                 : (uint64_t)(fraction * (long double)gap)));
}

#define REDUCING_KERNEL(name, reduce_row, sorted)                                                  \
    static ALWAYS_INLINE void name##_rows(Storage storage, Call *call, const Vector *input) {      \
        for (uint32_t row = 0;                                                                     \
             storage != STORAGE_BOOL && storage != STORAGE_STR && row < input->rows; row++) {      \
            Cell cell = vector_cell(input, row);                                                   \
            call->nulls[row] = cell.count == 0;                                                    \
            if (cell.count) {                                                                      \
                reduce_row(storage, call, row, cell);                                              \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    static Status name(Call *call) {                                                               \
        const Vector *input;                                                                       \
        TRY_ALLOC(input =                                                                          \
                      (sorted) ? cells_sorted(call->args[0], false, call->arena) : call->args[0]); \
        WITH_STORAGE(type_storage(input->type), name##_rows, call, input);                         \
        return STATUS_OK;                                                                          \
    }

REDUCING_KERNEL(mv_sum, sum_row, false)
REDUCING_KERNEL(mv_avg, average_row, false)
REDUCING_KERNEL(mv_pseries_weighted_sum, weighted_sum_row, false)
REDUCING_KERNEL(mv_median, median_row, true)
REDUCING_KERNEL(mv_deviation, deviation_row, true)
REDUCING_KERNEL(mv_percentile, percentile_row, true)

#define OF_NUMBERS(type, function)                                                            \
    SIGNATURES(                                                                               \
        {.parameters = {{.types = TYPES_NUMERIC}}, .returns = (type), .kernel = (function)}), \
        .input = TAKES_WHOLE_CELLS

static const Function functions[] = {
    {
        .name = "mv_avg",
        .usage = "MV_AVG(numbers)",
        .doc = "The mean of the values.",
        OF_NUMBERS(TYPE_DOUBLE, mv_avg),
    },
    {
        .name = "mv_median",
        .usage = "MV_MEDIAN(numbers)",
        .doc = "The middle value, or the mean of the middle two; whole numbers round down.",
        OF_NUMBERS(TYPE_NULL, mv_median),
    },
    {
        .name = "mv_median_absolute_deviation",
        .usage = "MV_MEDIAN_ABSOLUTE_DEVIATION(numbers)",
        .doc = "The median distance of the values from their median.",
        OF_NUMBERS(TYPE_NULL, mv_deviation),
    },
    {
        .name = "mv_percentile",
        .usage = "MV_PERCENTILE(numbers, percentile)",
        .doc = "The value that a percentage of the values lie below, interpolated.",
        SIGNATURES(
            {.parameters = {{.types = TYPES_SIGNED}, {.types = TYPES_SIGNED, .as = TYPE_DOUBLE}},
             .kernel = mv_percentile}),
        .input = TAKES_WHOLE_CELLS,
    },
    {
        .name = "mv_pseries_weighted_sum",
        .usage = "MV_PSERIES_WEIGHTED_SUM(numbers, p)",
        .doc = "The sum of the values, the nth divided by n to the power p.",
        SIGNATURES(
            {.parameters = {{.types = TYPES_SIGNED}, {.types = TYPES_SIGNED, .as = TYPE_DOUBLE}},
             .returns = TYPE_DOUBLE,
             .kernel = mv_pseries_weighted_sum}),
        .input = TAKES_WHOLE_CELLS,
    },
    {
        .name = "mv_sum",
        .usage = "MV_SUM(numbers)",
        .doc = "The sum of the values.",
        OF_NUMBERS(TYPE_NULL, mv_sum),
    },
};

const FunctionFamily multivalue_statistics_functions = FUNCTION_FAMILY("Multivalues", functions);
