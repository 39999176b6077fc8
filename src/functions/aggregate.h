// Aggregate functions. A group's state is a fixed-size struct that starts as zeros. Saved, it is
// one row of a few ordinary vectors, which is how threads, spill files and statistics all pass
// partial results on.
#pragma once

#include "data/predicate.h"
#include "functions/function.h"

enum { MAX_PARTIAL_COLUMNS = 4 };

// The states of one aggregate in one table. One thread at a time.
typedef struct {
    void *states;      // indexed by group
    Arena *heap;       // for what states point to; freed with them
    Arena *scratch;    // reset between pages
    const void *bound; // from the function's `bind`
    Type input;        // the first argument's type
    Error *error;

    // For what the function keeps of all groups together, and the bytes of it outside the heap.
    void *common;
    size_t common_size;
} Accumulator;

// The rows to add or merge. Without `groups`, they all belong to `group`.
typedef struct {
    const uint32_t *groups;
    uint32_t group;
    uint32_t rows;
    uint32_t limit; // every id is below it
} GroupIds;

static inline uint32_t group_of(GroupIds ids, uint32_t row) {
    return ids.groups ? ids.groups[row] : ids.group;
}

// In a loop over the rows, asks for a later row's state if there are too many for the cache.
static ALWAYS_INLINE void group_prefetch(const void *states, size_t size, GroupIds ids,
                                         size_t row) {
    enum { AHEAD = 48, CACHED_BYTES = 512 << 10 };
    if (ids.limit * size > CACHED_BYTES && row + AHEAD < ids.rows) {
        __builtin_prefetch((const char *)states + ids.groups[row + AHEAD] * size, 1);
    }
}

// Leaves the ids of the selected rows.
MUST_USE Status group_ids_take(GroupIds *ids, Selection sources, Arena *scratch);

// Some consecutive groups whose states are being read out. Results may point into the heap.
typedef struct {
    uint32_t first;
    uint32_t count;
    Type type;         // of the final result
    const void *bound; // of the call being finished, which may read another call's states
    Arena *arena;
    const char *problem; // set by `finish` to warn of a null that it gave
} Readout;

typedef struct Aggregate {
    size_t state_size;

    // How many leading arguments vary by row; the rest are constants for `bind`. 1 if not set.
    size_t input_count;

    // `add` gets its arguments as they are: of any form, with their nulls and multivalues.
    bool takes_whole_cells;

    // Its constants matter only to `finish`, so calls on the same input share their states.
    bool shares_states;

    // Its states take next to nothing from the heap.
    bool compact;

    // It sees each value at most once a group: the engine removes the repeats.
    bool distinct;

    // Its saved state means nothing to another process, so nodes send their rows instead.
    bool stays_in_process;

    bool saves_multivalues;

    // The saved state's columns. TYPE_NULL stands for the first argument's type.
    size_t partial_count;
    Type partial_types[MAX_PARTIAL_COLUMNS];

    // The arguments are flat. Rows whose first argument is null are left out, and a multivalue
    // there has become a row for each value. Further arguments may hold nulls and multivalues.
    Status (*add)(Accumulator *accumulator, GroupIds ids, const Vector *const *args);

    // `partials` are flat.
    Status (*merge)(Accumulator *accumulator, GroupIds ids, const Vector *const *partials);
    Status (*save)(Accumulator *accumulator, Readout *readout, const Vector **partials);
    Status (*finish)(Accumulator *accumulator, Readout *readout, const Vector **result);

    // Optional. The one-column saved state of `rows` rows with these statistics; false if they do
    // not tell.
    bool (*from_statistics)(const ColumnStatistics *known, int64_t rows, Value *partial,
                            bool *is_null);
} Aggregate;

// Leaves flat arguments, and their groups, one row for each value of the first.
MUST_USE Status aggregate_expand(const Vector **args, size_t count, Arena *scratch, GroupIds *ids);

// A result of one value or null for each group. The caller fills in both arrays.
MUST_USE Status readout_start(const Readout *readout, Type type, void *values, uint8_t **nulls,
                              const Vector **result);
