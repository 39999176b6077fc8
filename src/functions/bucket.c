// DATE_TRUNC and BUCKET.
#include <math.h>

#include "base/calendar.h"
#include "base/divider.h"
#include "functions/dates/timeline.h"
#include "functions/kernel.h"

// ---- Dates

// False if a date is too near the start of its type's range.
static bool truncate_evenly(const TimeGrid *grid, const int64_t *dates, size_t rows,
                            int64_t *restrict out) {
    Divider divider = divider_of((uint64_t)grid->ticks);
    uint64_t width = (uint64_t)grid->ticks;
    uint64_t origin = (uint64_t)grid->origin;
    int64_t earliest = INT64_MAX;
    for (size_t row = 0; row < rows; row++) {
        int64_t index = divider_floor(divider, (int64_t)((uint64_t)dates[row] - origin));
        out[row] = (int64_t)((uint64_t)index * width + origin);
        earliest = MIN(earliest, dates[row]);
    }
    return earliest >= INT64_MIN + grid->ticks;
}

static Status truncate_each(Call *call) {
    const TimeGrid *grid = call->bound;
    const int64_t *dates = call_dates(call)->values;
    int64_t *out = call->values;
    if (!grid->zone && grid->ticks > 1 && truncate_evenly(grid, dates, call->rows, out)) {
        return STATUS_OK;
    }
    ZoneCursor zone = {.zone = grid->zone};
    FOR_EACH_ROW (call, row) {
        __int128_t start = time_grid_bucket(grid, &zone, dates[row]).start;
        out[row] = (int64_t)start;
        if (start < INT64_MIN) {
            call_fail(call, row, "the date is out of range");
        }
    }
    return STATUS_OK;
}

static Status truncate_dates(Call *call) {
    return timeline_apply(call, call->bound, truncate_each);
}

// A month may be longer than the mean, and a zone's clocks have been set back by a whole day.
static Status keep_grid(Binding *binding, const TimeGrid *grid) {
    double day = (double)grid->ticks_per_second * SECONDS_PER_DAY;
    binding->rounds_down_by =
        time_grid_width(grid) + (grid->months ? 4 * day : 0) + (grid->zone ? day : 0);
    return binding_keep(binding, grid, sizeof *grid);
}

static Status bind_grid(Binding *binding, size_t span_index, Error *error) {
    TimeGrid grid;
    const char *problem =
        time_grid_of(binding->types[span_index], binding_value(binding, span_index), binding->type,
                     binding->session->zone, &grid);
    if (problem) {
        return FAIL_AT(error, binding->place, "the span of a bucket %s", problem);
    }
    return keep_grid(binding, &grid);
}

static Status bind_date_trunc(Binding *binding, Error *error) {
    return bind_grid(binding, 0, error);
}

// Picks the shortest round span that covers the range in the wanted number of buckets.
static Status bind_automatic_grid(Binding *binding) {
    enum { SECOND = 1000, MINUTE = 60 * SECOND, HOUR = 60 * MINUTE };
    static const Period periods[] = {{.months = 12}, {.months = 1}, {.days = 7}, {.days = 1}};
    static const int32_t durations[] = {12 * HOUR,  3 * HOUR, HOUR,        30 * MINUTE, 10 * MINUTE,
                                        5 * MINUTE, MINUTE,   30 * SECOND, 10 * SECOND, 5 * SECOND,
                                        SECOND,     100,      50,          10,          1};
    int64_t wanted = binding_value(binding, 1).int64;
    int64_t from = binding_value(binding, 2).int64;
    int64_t to = binding_value(binding, 3).int64;
    TimeGrid chosen;
    for (size_t i = 0; i < COUNT_OF(periods) + COUNT_OF(durations); i++) {
        Type type = i < COUNT_OF(periods) ? TYPE_DATE_PERIOD : TYPE_TIME_DURATION;
        Value span = type == TYPE_DATE_PERIOD ? (Value){.period = periods[i]}
                                              : (Value){.int64 = durations[i - COUNT_OF(periods)]};
        TimeGrid grid;
        time_grid_of(type, span, TYPE_DATE, binding->session->zone, &grid);
        __int128_t last = time_grid_index(&grid, to > from ? to - 1 : from);
        if (i > 0 && last - time_grid_index(&grid, from) >= wanted) {
            break;
        }
        time_grid_of(type, span, binding->type, binding->session->zone, &chosen);
    }
    return keep_grid(binding, &chosen);
}

// ---- Numbers

enum { MIN_CODED_ROWS = 64, MAX_CODED_BUCKETS = 1 << 16 };

// A run of buckets as a dictionary, so that grouping on them needs no hashing. It only ever grows.
// Entry 0 is null.
typedef struct {
    double first; // the number of entry 1's bucket
    uint32_t count;
    const Vector *entries;
} BucketRun;

VECTORIZED(void, round_down_all,
           (const double *in, double width, size_t rows, double *restrict out),
           (in, width, rows, out)) {
    for (size_t row = 0; row < rows; row++) {
        out[row] = floor(in[row] / width) * width;
    }
}

// False if some value lies outside the run.
VECTORIZED(bool, code_buckets,
           (BucketRun run, const double *in, const uint8_t *nulls, double width, size_t rows,
            uint32_t *restrict codes),
           (run, in, nulls, width, rows, codes)) {
    uint32_t outside = 0;
    for (size_t row = 0; row < rows; row++) {
        double position = floor(in[row] / width) - run.first;
        position = position >= 0 ? position : MAX_CODED_BUCKETS; // NaN too
        uint32_t code = (uint32_t)(int32_t)MIN(position, MAX_CODED_BUCKETS) + 1;
        codes[row] = code & ((uint32_t)nulls[row] - 1);
        outside |= codes[row] > run.count;
    }
    return !outside;
}

// Makes the run cover the page, with room to spare. If it cannot, its count is past the limit.
static Status extend_run(BucketRun *run, const Call *call, double width) {
    double least = run->count ? run->first : INFINITY;
    double most = run->count ? run->first + run->count - 1 : -INFINITY;
    FOR_EACH_ROW (call, row) {
        double bucket = floor(CALL_ARG(call, 0, double)[row] / width);
        least = bucket < least || isnan(bucket) ? bucket : least;
        most = MAX(most, bucket);
    }
    double spare = floor((most - least) / 2);
    double count = most - least + 1 + 2 * spare;
    if (!(count <= MAX_CODED_BUCKETS && fabs(least) < 0x1p52)) {
        run->count = MAX_CODED_BUCKETS + 1;
        return STATUS_OK;
    }
    run->first = run->count && least < run->first ? least - spare : least;
    run->count = (uint32_t)count;
    Vector *entries;
    double *starts;
    uint8_t *nulls;
    TRY_ALLOC(entries = vector_new(TYPE_DOUBLE, run->count + 1, call->state_arena, &starts));
    TRY_ALLOC(entries->nulls = nulls = ARENA_ZEROED(call->state_arena, uint8_t, run->count + 1));
    for (uint32_t code = 0; code <= run->count; code++) {
        starts[code] = (run->first + code - 1) * width;
    }
    nulls[0] = 1;
    entries->identity = context_new_identity(call->session->context);
    run->entries = entries;
    return STATUS_OK;
}

// Sets the call's result, unless the buckets are too many.
static Status bucket_by_dictionary(Call *call, double width) {
    if (!*call->state) {
        TRY_ALLOC(*call->state = ARENA_NEW(call->state_arena, BucketRun));
    }
    BucketRun *run = *call->state;
    uint32_t *codes;
    TRY_ALLOC(codes = ARENA_ARRAY(call->arena, uint32_t, call->rows));
    while (run->count <= MAX_CODED_BUCKETS) {
        if (run->entries &&
            code_buckets(*run, CALL_ARG(call, 0, double), call->nulls, width, call->rows, codes)) {
            TRY_ALLOC(call->result =
                          vector_dictionary(run->entries, codes, call->rows, call->arena));
            break;
        }
        TRY(extend_run(run, call, width));
    }
    return STATUS_OK;
}

static Status bucket_numbers(Call *call) {
    double width = *(const double *)call->bound;
    if (width == 0 || !isfinite(width)) {
        FOR_EACH_ROW (call, row) {
            call_fail(call, row, "/ by zero");
        }
    } else if (call->rows >= MIN_CODED_ROWS) {
        TRY(bucket_by_dictionary(call, width));
    }
    if (!call->result) {
        round_down_all(CALL_ARG(call, 0, double), width, call->rows, call->values);
    }
    return STATUS_OK;
}

// The next power of ten, or half of it.
static double automatic_width(double buckets, double from, double to) {
    double exact = (to - from) / buckets;
    double power = pow(10, ceil(log10(exact)));
    return exact < power / 2 ? power / 2 : power;
}

static Status bind_bucket(Binding *binding, Error *error) {
    binding->input_count = 1;
    if (binding->type != TYPE_DOUBLE) {
        return binding->arg_count == 2 ? bind_grid(binding, 1, error)
                                       : bind_automatic_grid(binding);
    }
    double width = binding_value(binding, 1).real;
    if (binding->arg_count == 4) {
        width =
            automatic_width(width, binding_value(binding, 2).real, binding_value(binding, 3).real);
    }
    binding->rounds_down_by = width > 0 && isfinite(width) ? width : 0;
    return binding_keep(binding, &width, sizeof width);
}

// ---- Table

enum { WHOLE = TYPE_BIT(TYPE_INTEGER) | TYPE_BIT(TYPE_LONG) };

#define CONSTANT(types, type) \
    { types, .as = (type), .constant = true }
#define NUMBER \
    { TYPES_NUMERIC, .as = TYPE_DOUBLE }

static const Function functions[] = {
    {
        .name = "bucket",
        .aliases = "bin",
        .usage = "BUCKET(value, size) or BUCKET(value, count, from, to)",
        .doc = "The start of the bucket that holds a date or number. With a count and a range, it "
               "picks a round size that gives at most that many buckets.",
        SIGNATURES({{{TYPES_INSTANT}, {TYPES_SPAN, .constant = true}}, .kernel = truncate_dates},
                   {{{TYPES_INSTANT},
                     CONSTANT(WHOLE, TYPE_LONG),
                     CONSTANT(TYPES_INSTANT, TYPE_DATE),
                     CONSTANT(TYPES_INSTANT, TYPE_DATE)},
                    .kernel = truncate_dates},
                   {{NUMBER, CONSTANT(TYPES_NUMERIC, TYPE_DOUBLE)},
                    .returns = TYPE_DOUBLE,
                    .kernel = bucket_numbers},
                   {{NUMBER, CONSTANT(WHOLE, TYPE_DOUBLE), CONSTANT(TYPES_NUMERIC, TYPE_DOUBLE),
                     CONSTANT(TYPES_NUMERIC, TYPE_DOUBLE)},
                    .returns = TYPE_DOUBLE,
                    .kernel = bucket_numbers}),
        .bind = bind_bucket,
    },
    {
        .name = "date_trunc",
        .usage = "DATE_TRUNC(span, date)",
        .doc = "Rounds a date down to a multiple of the span, in the query's time zone.",
        SIGNATURES({{{TYPES_SPAN, .constant = true}, {TYPES_INSTANT, .unify = true}},
                    .kernel = truncate_dates}),
        .bind = bind_date_trunc,
    },
};

const FunctionFamily grouping_functions = FUNCTION_FAMILY("Buckets", functions);
