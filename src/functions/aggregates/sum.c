// SUM and AVG. Whole numbers add up in 128 bits, and doubles carry their rounding error along, so
// the order in which threads meet the rows hardly ever shows in the result.
#include <math.h>

#include "base/cpu.h"
#include "functions/aggregates/totals.h"

// These two states are three words, and save as three columns.
enum { STATE_WORDS = 3 };

typedef struct {
    uint64_t low;
    int64_t high;
    int64_t count;
} WholeSum;

typedef struct {
    double sum;
    double error;
    int64_t count;
} RealSum;

static Status sum_save(Accumulator *accumulator, Readout *readout, const Vector **partials) {
    const char *states = (const char *)accumulator->states + readout->first * sizeof(WholeSum);
    for (size_t word = 0; word < STATE_WORDS; word++) {
        bool real = accumulator->input == TYPE_DOUBLE && word + 1 < STATE_WORDS;
        char *column;
        TRY_ALLOC(partials[word] = vector_new(real ? TYPE_DOUBLE : TYPE_LONG, readout->count,
                                              readout->arena, &column));
        for (size_t i = 0; i < readout->count; i++) {
            memcpy(column + i * 8, states + (i * STATE_WORDS + word) * 8, 8);
        }
    }
    return STATUS_OK;
}

// ---- AVG of whole numbers

static inline __int128_t whole_value(const WholeSum *state) {
    return (__int128_t)((__uint128_t)state->high << 64 | state->low);
}

static inline void whole_add(WholeSum *state, __int128_t amount, int64_t count) {
    __int128_t total = whole_value(state) + amount;
    *state = (WholeSum){(uint64_t)total, (int64_t)(total >> 64), state->count + count};
}

VECTORIZED(__int128_t, total_of_integers, (const int32_t *values, uint32_t rows), (values, rows)) {
    int64_t total = 0;
    for (uint32_t row = 0; row < rows; row++) {
        total += values[row];
    }
    return total;
}

// The halves of the values add up apart, where neither can overflow.
VECTORIZED(__int128_t, total_of_longs, (const int64_t *values, uint32_t rows), (values, rows)) {
    uint64_t low = 0;
    int64_t high = 0;
    for (uint32_t row = 0; row < rows; row++) {
        low += (uint32_t)values[row];
        high += values[row] >> 32;
    }
    return (__int128_t)high * ((int64_t)1 << 32) + low;
}

#define DEFINE_WHOLE_ADD(name, T)                                                                 \
    static Status add_##name(Accumulator *accumulator, GroupIds ids, const Vector *const *args) { \
        WholeSum *states = accumulator->states;                                                   \
        const T *values = args[0]->values;                                                        \
        if (!ids.groups) {                                                                        \
            whole_add(&states[ids.group], total_of_##name(values, ids.rows), ids.rows);           \
            return STATUS_OK;                                                                     \
        }                                                                                         \
        for (uint32_t row = 0; row < ids.rows; row++) {                                           \
            group_prefetch(states, sizeof *states, ids, row);                                     \
            whole_add(&states[ids.groups[row]], values[row], 1);                                  \
        }                                                                                         \
        return STATUS_OK;                                                                         \
    }

DEFINE_WHOLE_ADD(integers, int32_t)
DEFINE_WHOLE_ADD(longs, int64_t)

static Status whole_merge(Accumulator *accumulator, GroupIds ids, const Vector *const *partials) {
    WholeSum *states = accumulator->states;
    const uint64_t *lows = partials[0]->values;
    const int64_t *highs = partials[1]->values;
    const int64_t *counts = partials[2]->values;
    for (uint32_t row = 0; row < ids.rows; row++) {
        WholeSum other = {lows[row], highs[row], counts[row]};
        whole_add(&states[group_of(ids, row)], whole_value(&other), other.count);
    }
    return STATUS_OK;
}

static bool fits_long(const WholeSum *state) {
    return state->high == (int64_t)state->low >> 63;
}

static Status whole_average(Accumulator *accumulator, Readout *readout, const Vector **result) {
    const WholeSum *states = (const WholeSum *)accumulator->states + readout->first;
    double *means;
    uint8_t *nulls;
    TRY(readout_start(readout, readout->type, &means, &nulls, result));
    for (uint32_t i = 0, count = readout->count; i < count; i++) {
        const WholeSum *state = &states[i];
        double sum = fits_long(state) ? (double)(int64_t)state->low : (double)whole_value(state);
        means[i] = sum / (double)MAX(state->count, 1);
        nulls[i] = state->count == 0;
    }
    return STATUS_OK;
}

// ---- SUM of whole numbers

// With no count to keep, the state is one word, so that three times as many groups stay in the
// cache. It is zero until there is a value; then twice the sum plus one; and, should the sum
// outgrow that, the address of all its 128 bits.
typedef union {
    int64_t word;
    __int128_t *wide;
} ShortSum;

static inline bool is_wide(ShortSum state) {
    return ((uint64_t)state.word & -(uint64_t)state.word) >
           1; // by its lowest set bit, which takes a single branch
}

static inline __int128_t short_value(ShortSum state) {
    return is_wide(state) ? *state.wide : state.word >> 1;
}

static NO_INLINE Status add_widely(ShortSum *state, __int128_t amount, Arena *heap) {
    __int128_t total = short_value(*state) + amount;
    if (!is_wide(*state) && total >= INT64_MIN / 2 && total <= INT64_MAX / 2) {
        state->word = (int64_t)total * 2 + 1;
        return STATUS_OK;
    }
    if (!is_wide(*state)) {
        TRY_ALLOC(state->wide = ARENA_NEW(heap, __int128_t));
    }
    *state->wide = total;
    return STATUS_OK;
}

static ALWAYS_INLINE Status short_add(ShortSum *state, int64_t amount, Arena *heap) {
    int64_t doubled;
    int64_t word;
    if (UNLIKELY(is_wide(*state) || __builtin_add_overflow(amount, amount, &doubled) ||
                 __builtin_add_overflow(state->word | 1, doubled, &word))) {
        return add_widely(state, amount, heap);
    }
    state->word = word;
    return STATUS_OK;
}

#define DEFINE_SHORT_ADD(name, T)                                                     \
    static Status sum_up_##name(Accumulator *accumulator, GroupIds ids,               \
                                const Vector *const *args) {                          \
        ShortSum *states = accumulator->states;                                       \
        const T *values = args[0]->values;                                            \
        if (!ids.groups) {                                                            \
            return add_widely(&states[ids.group], total_of_##name(values, ids.rows),  \
                              accumulator->heap);                                     \
        }                                                                             \
        for (size_t row = 0; row < ids.rows; row++) {                                 \
            group_prefetch(states, sizeof *states, ids, row);                         \
            TRY(short_add(&states[ids.groups[row]], values[row], accumulator->heap)); \
        }                                                                             \
        return STATUS_OK;                                                             \
    }

DEFINE_SHORT_ADD(integers, int32_t)
DEFINE_SHORT_ADD(longs, int64_t)

// The sum is `low` + `wraps` * 2^64, and null where `low` is.
static Status short_save(Accumulator *accumulator, Readout *readout, const Vector **partials) {
    const ShortSum *states = (const ShortSum *)accumulator->states + readout->first;
    int64_t *lows;
    int64_t *wraps;
    uint8_t *nulls;
    TRY(readout_start(readout, TYPE_LONG, &lows, &nulls, &partials[0]));
    TRY_ALLOC(partials[1] = vector_new(TYPE_LONG, readout->count, readout->arena, &wraps));
    for (size_t i = 0, count = readout->count; i < count; i++) {
        ShortSum state = states[i];
        __int128_t sum = short_value(state);
        lows[i] = (int64_t)sum;
        wraps[i] = (int64_t)((sum - (int64_t)sum) >> 64);
        nulls[i] = state.word == 0;
    }
    return STATUS_OK;
}

static Status short_merge(Accumulator *accumulator, GroupIds ids, const Vector *const *partials) {
    const int64_t *lows = partials[0]->values;
    const int64_t *wraps = partials[1]->values;
    const uint8_t *nulls = partials[0]->nulls;
    for (uint32_t row = 0; row < ids.rows; row++) {
        ShortSum *state = (ShortSum *)accumulator->states + group_of(ids, row);
        if (UNLIKELY(wraps[row])) {
            TRY(add_widely(state, wraps[row] * ((__int128_t)1 << 64), accumulator->heap));
        }
        if (!nulls || !nulls[row]) {
            TRY(short_add(state, lows[row], accumulator->heap));
        }
    }
    return STATUS_OK;
}

static Status short_finish(Accumulator *accumulator, Readout *readout, const Vector **result) {
    const ShortSum *states = (const ShortSum *)accumulator->states + readout->first;
    int64_t *sums;
    uint8_t *nulls;
    TRY(readout_start(readout, TYPE_LONG, &sums, &nulls, result));
    for (size_t i = 0, count = readout->count; i < count; i++) {
        ShortSum state = states[i];
        __int128_t sum = short_value(state);
        sums[i] = (int64_t)sum;
        nulls[i] = state.word == 0;
        if (sum != (int64_t)sum) {
            nulls[i] = 1;
            readout->problem = "long overflow";
        }
    }
    return STATUS_OK;
}

// ---- Doubles

// Knuth's two-sum: finds exactly what the rounding of one addition lost.
static ALWAYS_INLINE void real_add(double *sum, double *error, double value) {
    double total = *sum + value;
    double added = total - *sum;
    *error += (*sum - (total - added)) + (value - added);
    *sum = total;
}

enum { LANES = 16 };

VECTORIZED(void, add_in_lanes, (RealSum * state, const double *values, uint32_t rows),
           (state, values, rows)) {
    double sums[LANES] = {0};
    double errors[LANES] = {0};
    size_t row = 0;
    for (; row + LANES <= rows; row += LANES) {
#pragma GCC unroll 1
        for (size_t lane = 0; lane < LANES; lane++) {
            real_add(&sums[lane], &errors[lane], values[row + lane]);
        }
    }
    for (size_t lane = 0; lane < LANES; lane++) {
        real_add(&state->sum, &state->error, sums[lane]);
        state->error += errors[lane];
    }
    for (; row < rows; row++) {
        real_add(&state->sum, &state->error, values[row]);
    }
    state->count += rows;
}

static Status add_doubles(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    RealSum *states = accumulator->states;
    const double *values = args[0]->values;
    if (!ids.groups) {
        add_in_lanes(&states[ids.group], values, ids.rows);
        return STATUS_OK;
    }
    for (uint32_t row = 0; row < ids.rows; row++) {
        group_prefetch(states, sizeof *states, ids, row);
        RealSum *state = &states[ids.groups[row]];
        real_add(&state->sum, &state->error, values[row]);
        state->count++;
    }
    return STATUS_OK;
}

static Status real_merge(Accumulator *accumulator, GroupIds ids, const Vector *const *partials) {
    RealSum *states = accumulator->states;
    const double *sums = partials[0]->values;
    const double *errors = partials[1]->values;
    const int64_t *counts = partials[2]->values;
    for (uint32_t row = 0; row < ids.rows; row++) {
        RealSum *state = &states[group_of(ids, row)];
        real_add(&state->sum, &state->error, sums[row]);
        state->error += errors[row];
        state->count += counts[row];
    }
    return STATUS_OK;
}

static ALWAYS_INLINE Status real_finish(Accumulator *accumulator, Readout *readout, bool mean,
                                        const Vector **result) {
    const RealSum *states = (const RealSum *)accumulator->states + readout->first;
    double *values;
    uint8_t *nulls;
    TRY(readout_start(readout, readout->type, &values, &nulls, result));
    for (uint32_t i = 0, count = readout->count; i < count; i++) {
        // The error of an infinite sum is NaN.
        double sum = isfinite(states[i].sum) ? states[i].sum + states[i].error : states[i].sum;
        values[i] = mean ? sum / (double)MAX(states[i].count, 1) : sum;
        nulls[i] = states[i].count == 0;
    }
    return STATUS_OK;
}

static Status real_sum(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return real_finish(accumulator, readout, false, result);
}

static Status real_average(Accumulator *accumulator, Readout *readout, const Vector **result) {
    return real_finish(accumulator, readout, true, result);
}

#define SHORT                                                                          \
    .state_size = sizeof(ShortSum), .compact = true, .partial_count = 2,               \
    .partial_types = {TYPE_LONG, TYPE_LONG}, .merge = short_merge, .save = short_save, \
    .finish = short_finish
#define WHOLE                                                                      \
    .state_size = sizeof(WholeSum), .compact = true, .partial_count = STATE_WORDS, \
    .partial_types = {TYPE_LONG, TYPE_LONG, TYPE_LONG}, .merge = whole_merge, .save = sum_save
#define REAL                                                                      \
    .state_size = sizeof(RealSum), .compact = true, .partial_count = STATE_WORDS, \
    .partial_types = {TYPE_DOUBLE, TYPE_DOUBLE, TYPE_LONG}, .merge = real_merge, .save = sum_save

const Aggregate sum_integers = {SHORT, .add = sum_up_integers};
const Aggregate sum_longs = {SHORT, .add = sum_up_longs};
const Aggregate sum_doubles = {REAL, .add = add_doubles, .finish = real_sum};
const Aggregate average_integers = {WHOLE, .add = add_integers, .finish = whole_average};
const Aggregate average_longs = {WHOLE, .add = add_longs, .finish = whole_average};
const Aggregate average_doubles = {REAL, .add = add_doubles, .finish = real_average};
