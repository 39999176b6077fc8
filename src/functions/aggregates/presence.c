// PRESENT and ABSENT. A state is a byte: whether there was a value.
#include "functions/aggregates/summaries.h"

static Status presence_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    uint8_t *seen = accumulator->states;
    if (!ids.groups && seen[ids.group]) {
        return STATUS_OK;
    }
    const uint8_t *nulls;
    TRY(vector_null_mask(args[0], accumulator->scratch, &nulls));
    for (uint32_t row = 0; row < ids.rows; row++) {
        seen[group_of(ids, row)] |= !nulls || !nulls[row];
    }
    return STATUS_OK;
}

static Status presence_merge(Accumulator *accumulator, GroupIds ids,
                             const Vector *const *partials) {
    uint8_t *seen = accumulator->states;
    for (uint32_t row = 0; row < ids.rows; row++) {
        seen[group_of(ids, row)] |= ((const uint8_t *)partials[0]->values)[row];
    }
    return STATUS_OK;
}

static Status read_flags(const Accumulator *accumulator, const Readout *readout, bool negated,
                         const Vector **result) {
    const uint8_t *seen = (const uint8_t *)accumulator->states + readout->first;
    uint8_t *flags;
    TRY_ALLOC(*result = vector_new(TYPE_BOOLEAN, readout->count, readout->arena, &flags));
    for (uint32_t i = 0; i < readout->count; i++) {
        flags[i] = seen[i] ^ negated;
    }
    return STATUS_OK;
}

static Status read_present(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return read_flags(accumulator, readout, false, result);
}

static Status read_absent(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return read_flags(accumulator, readout, true, result);
}

#define PRESENCE_AGGREGATE(read_result)                                                  \
    {                                                                                    \
        .state_size = 1, .compact = true, .takes_whole_cells = true, .partial_count = 1, \
        .partial_types = {TYPE_BOOLEAN}, .add = presence_add, .merge = presence_merge,   \
        .save = read_present, .finish = (read_result),                                   \
    }

const Aggregate present_aggregate = PRESENCE_AGGREGATE(read_present);
const Aggregate absent_aggregate = PRESENCE_AGGREGATE(read_absent);
