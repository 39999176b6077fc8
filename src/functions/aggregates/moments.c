// VARIANCE, STD_DEV and WEIGHTED_AVG. A state is a few doubles, and is saved as just those.
#include <math.h>

#include "functions/aggregates/summaries.h"
#include "functions/apply.h"
#include "functions/kernel.h"

enum { FIELDS = 4, RECENTER_EVERY = 1024 };

// Sums of distances from a center that follows the mean. That is as precise as Welford's method,
// without its division in every row.
typedef struct {
    double count;
    double center;
    double sum;
    double squares;
} Spread;

typedef struct {
    double products;
    double weights;
    double count;       // of products
    double multivalues; // rows that were left out for them
} Weighted;

_Static_assert(sizeof(Spread) == FIELDS * sizeof(double) && sizeof(Weighted) == sizeof(Spread),
               "states are saved field by field");

static Status save_fields(Accumulator *accumulator, Readout *readout, const Vector **partials) {
    const char *states = (const char *)accumulator->states + readout->first * sizeof(Spread);
    for (size_t field = 0; field < FIELDS; field++) {
        double *values;
        TRY_ALLOC(partials[field] =
                      vector_new(TYPE_DOUBLE, readout->count, readout->arena, &values));
        for (size_t i = 0; i < readout->count; i++) {
            memcpy(&values[i], states + (i * FIELDS + field) * sizeof(double), sizeof(double));
        }
    }
    return STATUS_OK;
}

static double saved_field(const Vector *const *partials, size_t field, uint32_t row) {
    return ((const double *)partials[field]->values)[row];
}

// Gives one group's result, or false for null.
typedef bool (*Finisher)(const void *state, double *value, const char **problem);

static Status finish_groups(const Accumulator *accumulator, Readout *readout, Finisher finisher,
                            const Vector **result) {
    const char *states = (const char *)accumulator->states + readout->first * sizeof(Spread);
    double *values;
    uint8_t *nulls;
    TRY(readout_start(readout, TYPE_DOUBLE, &values, &nulls, result));
    for (size_t i = 0; i < readout->count; i++) {
        values[i] = 0;
        nulls[i] = !finisher(states + i * sizeof(Spread), &values[i], &readout->problem);
        if (!isfinite(values[i])) {
            nulls[i] = 1;
            readout->problem = "not a finite double number";
        }
    }
    return STATUS_OK;
}

// ---- Variance

static void move_center(Spread *spread, double center) {
    double step = center - spread->center;
    spread->squares += step * (spread->count * step - 2 * spread->sum);
    spread->sum -= spread->count * step;
    spread->center = center;
}

static void center_on_mean(Spread *spread) {
    move_center(spread, spread->center + spread->sum / spread->count);
}

static ALWAYS_INLINE void add_value(Spread *spread, double value) {
    if (UNLIKELY(spread->count == 0)) {
        spread->center = value;
    }
    double distance = value - spread->center;
    spread->sum += distance;
    spread->squares += distance * distance;
    if (UNLIKELY((int64_t)++spread->count % RECENTER_EVERY == 0)) {
        center_on_mean(spread);
    }
}

static Status spread_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    Spread *spreads = accumulator->states;
    const double *values = args[0]->values;
    if (ids.groups) {
        for (uint32_t row = 0; row < ids.rows; row++) {
            add_value(&spreads[ids.groups[row]], values[row]);
        }
        return STATUS_OK;
    }
    Spread spread = spreads[ids.group];
    for (uint32_t row = 0; row < ids.rows; row++) {
        add_value(&spread, values[row]);
    }
    spreads[ids.group] = spread;
    return STATUS_OK;
}

static Status spread_merge(Accumulator *accumulator, GroupIds ids, const Vector *const *partials) {
    for (uint32_t row = 0; row < ids.rows; row++) {
        Spread *spread = (Spread *)accumulator->states + group_of(ids, row);
        Spread other = {saved_field(partials, 0, row), saved_field(partials, 1, row),
                        saved_field(partials, 2, row), saved_field(partials, 3, row)};
        if (spread->count == 0) {
            *spread = other;
        } else if (other.count > 0) {
            double share = other.count / (spread->count + other.count);
            move_center(spread, spread->center + (other.center - spread->center) * share);
            move_center(&other, spread->center);
            spread->count += other.count;
            spread->sum += other.sum;
            spread->squares += other.squares;
        }
    }
    return STATUS_OK;
}

static bool variance_of(const void *state, double *value, UNUSED const char **problem) {
    const Spread *spread = state;
    if (spread->count > 0) {
        double squares = spread->squares - spread->sum * (spread->sum / spread->count);
        *value = squares < 0 ? 0 : squares / spread->count;
    }
    return spread->count > 0;
}

static bool std_dev_of(const void *state, double *value, const char **problem) {
    bool known = variance_of(state, value, problem);
    *value = sqrt(*value);
    return known;
}

static Status variance_finish(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return finish_groups(accumulator, readout, variance_of, result);
}

static Status std_dev_finish(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return finish_groups(accumulator, readout, std_dev_of, result);
}

#define SAVED_AS_FIELDS                                                     \
    .state_size = sizeof(Spread), .compact = true, .partial_count = FIELDS, \
    .partial_types = {TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE, TYPE_DOUBLE}, .save = save_fields

const Aggregate variance_aggregate = {
    SAVED_AS_FIELDS,
    .add = spread_add,
    .merge = spread_merge,
    .finish = variance_finish,
};

const Aggregate std_dev_aggregate = {
    SAVED_AS_FIELDS,
    .add = spread_add,
    .merge = spread_merge,
    .finish = std_dev_finish,
};

// ---- Weighted average

// As SUM(number * weight) / SUM(weight): a weight counts even where its product is null.
static Status weighted_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    for (uint32_t row = 0; row < ids.rows; row++) {
        Weighted *state = (Weighted *)accumulator->states + group_of(ids, row);
        Cell number = vector_cell(args[0], row);
        Cell weight = vector_cell(args[1], row);
        const double *weights = weight.owner->values;
        for (uint32_t i = 0; i < weight.count; i++) {
            state->weights += weights[weight.first + i];
        }
        if (number.count == 1 && weight.count == 1) {
            const double *numbers = number.owner->values;
            state->products += numbers[number.first] * weights[weight.first];
            state->count++;
        } else if (number.count && weight.count) {
            state->multivalues++;
        }
    }
    return STATUS_OK;
}

// With one weight or one number for all rows, every value of a multivalue counts, as in AVG.
static Status evenly_weighted_add(Accumulator *accumulator, GroupIds ids,
                                  const Vector *const *args) {
    double weight = *(const double *)accumulator->bound;
    for (uint32_t row = 0; row < ids.rows; row++) {
        Weighted *state = (Weighted *)accumulator->states + group_of(ids, row);
        state->products += ((const double *)args[0]->values)[row];
        state->weights += weight != 0;
        state->count++;
    }
    return STATUS_OK;
}

static Status weighted_merge(Accumulator *accumulator, GroupIds ids,
                             const Vector *const *partials) {
    for (uint32_t row = 0; row < ids.rows; row++) {
        Weighted *state = (Weighted *)accumulator->states + group_of(ids, row);
        state->products += saved_field(partials, 0, row);
        state->weights += saved_field(partials, 1, row);
        state->count += saved_field(partials, 2, row);
        state->multivalues += saved_field(partials, 3, row);
    }
    return STATUS_OK;
}

static bool weighted_avg_of(const void *state, double *value, const char **problem) {
    const Weighted *sums = state;
    if (sums->multivalues > 0) {
        *problem = MULTIVALUE_PROBLEM;
    }
    if (sums->count == 0) {
        return false;
    }
    if (sums->weights == 0) {
        *problem = "/ by zero";
        return false;
    }
    *value = sums->products / sums->weights;
    return true;
}

static Status weighted_finish(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return finish_groups(accumulator, readout, weighted_avg_of, result);
}

const Aggregate weighted_avg_aggregate = {
    SAVED_AS_FIELDS,     .input_count = 2,        .takes_whole_cells = true,
    .add = weighted_add, .merge = weighted_merge, .finish = weighted_finish,
};

static const Aggregate evenly_weighted_aggregate = {
    SAVED_AS_FIELDS,
    .add = evenly_weighted_add,
    .merge = weighted_merge,
    .finish = weighted_finish,
};

Status weighted_avg_bind(Binding *binding, UNUSED Error *error) {
    Value weight = {.real = 1};
    if (binding->constants[1] ? binding_single_value(binding, 1, &weight)
                              : binding->constants[0] != NULL) {
        binding->aggregate = &evenly_weighted_aggregate;
        return binding_keep(binding, &weight.real, sizeof weight.real);
    }
    return STATUS_OK;
}
