// MIN and MAX, in the order of SORT. The saved state is the result so far, so merging is adding.
#include "base/cpu.h"
#include "data/order.h"
#include "functions/aggregates/totals.h"

// ---- Scalars

// Values are kept as words that order as they do, and inverted for MIN. The best word is then
// always the greatest, and zero is the right start.
typedef struct {
    uint64_t best;
    bool seen;
} ScalarExtreme;

#define FOR_MIN UINT64_MAX
#define FOR_MAX 0

static ALWAYS_INLINE void keep_best(ScalarExtreme *states, GroupIds ids, Storage storage,
                                    const void *values, uint64_t invert) {
    if (!ids.groups) {
        uint64_t best = states[ids.group].best;
        for (size_t row = 0; row < ids.rows; row++) {
            uint64_t word = order_word(storage, values, row) ^ invert;
            best = MAX(best, word);
        }
        states[ids.group] = (ScalarExtreme){best, true};
        return;
    }
    for (size_t row = 0; row < ids.rows; row++) {
        group_prefetch(states, sizeof *states, ids, row);
        ScalarExtreme *state = &states[ids.groups[row]];
        uint64_t word = order_word(storage, values, row) ^ invert;
        state->best = MAX(state->best, word);
        state->seen = true;
    }
}

VECTORIZED(void, keep_best_scalars,
           (ScalarExtreme * states, GroupIds ids, const Vector *vector, uint64_t invert),
           (states, ids, vector, invert)) {
    switch (type_storage(vector->type)) {
#define CASE(storage, suffix, T)                                 \
    case storage:                                                \
        keep_best(states, ids, storage, vector->values, invert); \
        break;
        FOR_EACH_SCALAR_STORAGE(CASE)
#undef CASE
    default:
        break;
    }
}

static Value value_of_word(Storage storage, uint64_t word) {
    int64_t number = (int64_t)(word ^ (uint64_t)1 << 63);
    switch (storage) {
    case STORAGE_BOOL:
        return (Value){.boolean = word & 1};
    case STORAGE_INT32:
        return (Value){.int32 = (int32_t)number};
    case STORAGE_INT64:
        return (Value){.int64 = number};
    case STORAGE_DOUBLE:
        return (Value){.real = double_from_order(number)};
    default:
        return (Value){.uint64 = word};
    }
}

static Status read_scalars(Accumulator *accumulator, Readout *readout, uint64_t invert,
                           const Vector **result) {
    const ScalarExtreme *states = (const ScalarExtreme *)accumulator->states + readout->first;
    Type type = accumulator->input;
    void *values;
    uint8_t *nulls;
    TRY(readout_start(readout, type, &values, &nulls, result));
    for (uint32_t i = 0, count = readout->count; i < count; i++) {
        values_set(type, values, i, value_of_word(type_storage(type), states[i].best ^ invert));
        nulls[i] = !states[i].seen;
    }
    return STATUS_OK;
}

// ---- Strings

typedef struct {
    char *bytes; // NULL until there is a value
    size_t length;
    size_t capacity;
    uint64_t prefix; // an order word, inverted for MIN: it settles most comparisons
} StringExtreme;

static Status keep_string(StringExtreme *state, Str value, Arena *heap) {
    if (!state->bytes || value.length > state->capacity) {
        state->capacity = MAX(value.length, state->capacity * 2);
        TRY_ALLOC(state->bytes = arena_bytes(heap, state->capacity));
    }
    memcpy(state->bytes, value.data, value.length);
    state->length = value.length;
    return STATUS_OK;
}

static inline void prefetch_padded(const char *bytes) {
    if (bytes) {
        __builtin_prefetch(bytes);
        __builtin_prefetch(bytes + MEMORY_PADDING - 1);
    }
}

static Status keep_best_strings(Accumulator *accumulator, GroupIds ids, const Str *values,
                                uint64_t invert) {
    enum { AHEAD = 16 };
    StringExtreme *states = accumulator->states;
    for (uint32_t row = 0; row < ids.rows; row++) {
        if (ids.groups && row + AHEAD < ids.rows) {
            group_prefetch(states, sizeof *states, ids, row);
            prefetch_padded(states[ids.groups[row + AHEAD]].bytes);
            prefetch_padded(values[row + AHEAD].data);
        }
        StringExtreme *state = &states[group_of(ids, row)];
        uint64_t prefix = order_string(values[row], 0) ^ invert;
        if (prefix < state->prefix) {
            continue;
        }
        if (state->bytes && prefix == state->prefix) {
            int order = order_strings(values[row], (Str){state->bytes, state->length});
            if (invert ? order >= 0 : order <= 0) {
                continue;
            }
        }
        state->prefix = prefix;
        TRY(keep_string(state, values[row], accumulator->heap));
    }
    return STATUS_OK;
}

static Status read_strings(Accumulator *accumulator, Readout *readout, Type type,
                           const Vector **result) {
    const StringExtreme *states = (const StringExtreme *)accumulator->states + readout->first;
    Str *values;
    uint8_t *nulls;
    TRY(readout_start(readout, type, &values, &nulls, result));
    for (uint32_t i = 0; i < readout->count; i++) {
        nulls[i] = !states[i].bytes;
        values[i] = nulls[i] ? STR_EMPTY : (Str){states[i].bytes, states[i].length};
    }
    return STATUS_OK;
}

static Status save_strings(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return read_strings(accumulator, readout, accumulator->input, result);
}

static Status finish_strings(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return read_strings(accumulator, readout, readout->type, result);
}

// ---- Both

static Status add_values(Accumulator *accumulator, GroupIds ids, const Vector *vector,
                         uint64_t invert) {
    // Saved states may be null.
    TRY(aggregate_expand(&vector, 1, accumulator->scratch, &ids));
    if (type_storage(vector->type) == STORAGE_STR) {
        return keep_best_strings(accumulator, ids, vector->values, invert);
    }
    if (ids.rows) {
        keep_best_scalars(accumulator->states, ids, vector, invert);
    }
    return STATUS_OK;
}

static Status min_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    return add_values(accumulator, ids, args[0], FOR_MIN);
}

static Status max_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    return add_values(accumulator, ids, args[0], FOR_MAX);
}

static Status min_read(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return read_scalars(accumulator, readout, FOR_MIN, result);
}

static Status max_read(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return read_scalars(accumulator, readout, FOR_MAX, result);
}

static bool min_from_statistics(const ColumnStatistics *known, int64_t rows, Value *partial,
                                bool *is_null) {
    *partial = known->min;
    *is_null = known->null_count == rows;
    return *is_null || (known->has_bounds && known->exact);
}

// NaN is the greatest double, and bounds leave it out.
static bool max_from_statistics(const ColumnStatistics *known, int64_t rows, Value *partial,
                                bool *is_null) {
    bool answered = min_from_statistics(known, rows, partial, is_null);
    *partial = known->max;
    return *is_null || (answered && known->nan_count == 0);
}

#define EXTREME(name)                                           \
    .partial_count = 1, .add = name##_add, .merge = name##_add, \
    .from_statistics = name##_from_statistics
#define OF_SCALARS(name) \
    .state_size = sizeof(ScalarExtreme), .compact = true, .save = name##_read, .finish = name##_read
#define OF_STRINGS \
    .state_size = sizeof(StringExtreme), .save = save_strings, .finish = finish_strings

const Aggregate min_scalars = {EXTREME(min), OF_SCALARS(min)};
const Aggregate max_scalars = {EXTREME(max), OF_SCALARS(max)};
const Aggregate min_strings = {EXTREME(min), OF_STRINGS};
const Aggregate max_strings = {EXTREME(max), OF_STRINGS};
