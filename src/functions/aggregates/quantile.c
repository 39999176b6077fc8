// PERCENTILE, MEDIAN and MEDIAN_ABSOLUTE_DEVIATION, all exact. A group's values go to a BlockStore
// a block at a time, and its state keeps only the rest and the blocks' handles. So saving and
// merging states moves little, and one group may be larger than memory.
#include <math.h>

#include "base/cpu.h"
#include "data/order.h"
#include "functions/aggregates/nth.h"
#include "functions/aggregates/summaries.h"
#include "functions/aggregates/value_list.h"

enum { CACHED_GROUPS = 512, PREFETCH_ROWS = 16 };

typedef struct {
    double fraction; // NaN makes every result null
    bool of_deviations;
    BlockStore *store;
} QuantileSettings;

typedef struct {
    ValueList loose; // as order_double() gives them
    ValueList blocks;
} Observed;

static Status add_handle(Accumulator *accumulator, Observed *observed, uint64_t handle) {
    return value_list_add(&observed->blocks, TYPE_UNSIGNED_LONG, (Value){.uint64 = handle},
                          accumulator->heap);
}

static Status store_block(Accumulator *accumulator, Observed *observed, const int64_t *values) {
    const QuantileSettings *settings = accumulator->bound;
    uint64_t handle;
    TRY(block_store_put(settings->store, values, &handle, accumulator->error));
    return add_handle(accumulator, observed, handle);
}

static NO_INLINE Status make_room(Accumulator *accumulator, Observed *observed) {
    if (observed->loose.count < BLOCK_NUMBERS) {
        return value_list_grow(&observed->loose, sizeof(int64_t), accumulator->heap);
    }
    observed->loose.count = 0;
    return store_block(accumulator, observed, observed->loose.values);
}

static ALWAYS_INLINE Status add_value(Accumulator *accumulator, Observed *observed, int64_t value) {
    if (UNLIKELY(observed->loose.count == observed->loose.capacity)) {
        TRY(make_room(accumulator, observed));
    }
    ((int64_t *)observed->loose.values)[observed->loose.count++] = value;
    return STATUS_OK;
}

static Status add_values(Accumulator *accumulator, Observed *observed, const int64_t *values,
                         uint32_t count) {
    ValueList *loose = &observed->loose;
    while (count) {
        if (loose->count == loose->capacity) {
            TRY(make_room(accumulator, observed));
        }
        uint32_t taken = MIN(count, loose->capacity - loose->count);
        memcpy((int64_t *)loose->values + loose->count, values, taken * sizeof *values);
        loose->count += taken;
        values += taken;
        count -= taken;
    }
    return STATUS_OK;
}

VECTORIZED(void, order_doubles,
           (const double *restrict values, size_t count, int64_t *restrict out),
           (values, count, out)) {
    for (size_t i = 0; i < count; i++) {
        out[i] = order_double(values[i]);
    }
}

// For later rows: the end of a nearer one's list, and the state of a farther one.
static ALWAYS_INLINE void prefetch_states(const Observed *states, const uint32_t *groups) {
    const ValueList *list = &states[groups[PREFETCH_ROWS]].loose;
    if (list->values) {
        __builtin_prefetch((const int64_t *)list->values + list->count, 1);
    }
    __builtin_prefetch(&states[groups[(size_t)2 * PREFETCH_ROWS]], 1);
}

static Status quantile_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    Observed *states = accumulator->states;
    int64_t values[BLOCK_NUMBERS];
    for (uint32_t first = 0; first < ids.rows; first += BLOCK_NUMBERS) {
        uint32_t count = MIN(BLOCK_NUMBERS, ids.rows - first);
        order_doubles((const double *)args[0]->values + first, count, values);
        if (!ids.groups) {
            Observed *observed = &states[ids.group];
            TRY(count == BLOCK_NUMBERS ? store_block(accumulator, observed, values)
                                       : add_values(accumulator, observed, values, count));
            continue;
        }
        for (uint32_t i = 0; i < count; i++) {
            if (ids.limit > CACHED_GROUPS && first + i + 2 * PREFETCH_ROWS < ids.rows) {
                prefetch_states(states, ids.groups + first + i);
            }
            TRY(add_value(accumulator, &states[ids.groups[first + i]], values[i]));
        }
    }
    return STATUS_OK;
}

static Status quantile_merge(Accumulator *accumulator, GroupIds ids,
                             const Vector *const *partials) {
    const int64_t *values = partials[0]->values;
    const uint64_t *handles = partials[1]->values;
    for (uint32_t row = 0; row < ids.rows; row++) {
        Observed *observed = (Observed *)accumulator->states + group_of(ids, row);
        Cell loose = vector_cell(partials[0], row);
        TRY(add_values(accumulator, observed, values + loose.first, loose.count));
        Cell blocks = vector_cell(partials[1], row);
        for (uint32_t i = 0; i < blocks.count; i++) {
            TRY(add_handle(accumulator, observed, handles[blocks.first + i]));
        }
    }
    return STATUS_OK;
}

static Status quantile_save(Accumulator *accumulator, Readout *readout, const Vector **partials) {
    const Observed *states = accumulator->states;
    TRY(value_lists_read(&states->loose, sizeof *states, TYPE_LONG, readout, &partials[0]));
    return value_lists_read(&states->blocks, sizeof *states, TYPE_UNSIGNED_LONG, readout,
                            &partials[1]);
}

static Status find_quantile(const Accumulator *accumulator, const Population *population,
                            double fraction, double *result) {
    double position = fraction * (double)(population_count(population) - 1);
    double beyond = position - floor(position);
    double pair[2];
    TRY(population_nth(population, (uint64_t)position, accumulator->heap->budget, pair,
                       accumulator->error));
    double gap = pair[1] - pair[0];
    *result = beyond == 0     ? pair[0]
              : isfinite(gap) ? pair[0] + gap * beyond
                              : pair[0] * (1 - beyond) + pair[1] * beyond;
    return STATUS_OK;
}

static Status quantile_finish(Accumulator *accumulator, Readout *readout, const Vector **result) {
    const QuantileSettings *settings = readout->bound;
    BlockStore *store = ((const QuantileSettings *)accumulator->bound)->store;
    double *values;
    uint8_t *nulls;
    TRY(readout_start(readout, TYPE_DOUBLE, &values, &nulls, result));
    for (uint32_t i = 0; i < readout->count; i++) {
        const Observed *observed = (const Observed *)accumulator->states + readout->first + i;
        Population population = {.store = store,
                                 .blocks = observed->blocks.values,
                                 .block_count = observed->blocks.count,
                                 .loose = observed->loose.values,
                                 .loose_count = observed->loose.count};
        values[i] = 0;
        nulls[i] = population_count(&population) == 0 || isnan(settings->fraction);
        if (nulls[i]) {
            continue;
        }
        TRY(find_quantile(accumulator, &population, settings->fraction, &values[i]));
        if (settings->of_deviations) {
            population.as_distances = true;
            population.origin = values[i];
            TRY(find_quantile(accumulator, &population, settings->fraction, &values[i]));
        }
    }
    return STATUS_OK;
}

const Aggregate quantile_aggregate = {
    .state_size = sizeof(Observed),
    .shares_states = true,
    .stays_in_process = true,
    .partial_count = 2,
    .partial_types = {TYPE_LONG, TYPE_UNSIGNED_LONG},
    .add = quantile_add,
    .merge = quantile_merge,
    .save = quantile_save,
    .finish = quantile_finish,
};

static Status bind_quantile(Binding *binding, double fraction, bool of_deviations) {
    QuantileSettings *settings;
    TRY_ALLOC(binding->bound = settings = ARENA_NEW(binding->arena, QuantileSettings));
    *settings = (QuantileSettings){.fraction = fraction, .of_deviations = of_deviations};
    return block_store_create(binding->session->context, binding->arena, &settings->store);
}

Status percentile_bind(Binding *binding, UNUSED Error *error) {
    Value percent;
    bool valid =
        binding_single_value(binding, 1, &percent) && percent.real >= 0 && percent.real <= 100;
    return bind_quantile(binding, valid ? percent.real / 100 : NAN, false);
}

Status median_bind(Binding *binding, UNUSED Error *error) {
    return bind_quantile(binding, 0.5, false);
}

Status median_deviation_bind(Binding *binding, UNUSED Error *error) {
    return bind_quantile(binding, 0.5, true);
}
