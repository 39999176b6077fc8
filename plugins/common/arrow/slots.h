// A set of positions in one array, and the steps that lead from a nested array to its child.
#pragma once

#include "batch.h"

typedef struct {
    RecordBatch *batch;
    Arena *arena;
    bool scattered; // a few values at a time, so whole buffers are worth keeping
    Error *error;
} Decoder;

// Every position is in the array, even that of a null.
typedef struct {
    const int64_t *positions; // NULL when they are all those from `first` to `end`
    int64_t first;            // the least
    int64_t end;              // past the greatest
    uint32_t count;
    const uint8_t *nulls; // in this array or one above; NULL when there is none
} Slots;

static inline Slots slots_range(int64_t first, uint32_t count) {
    return (Slots){.first = first, .end = first + count, .count = count};
}

// Counted from `first`, as in what slots_read() gives.
static inline size_t slots_index(const Slots *slots, uint32_t slot) {
    return slots->positions ? (size_t)(slots->positions[slot] - slots->first) : slot;
}

static inline bool slots_is_null(const Slots *slots, uint32_t slot) {
    return slots->nulls && slots->nulls[slot];
}

// Takes positions that are not negative.
void slots_set_positions(Slots *slots, const int64_t *positions, uint32_t count);

// Checks that the field's array has these positions, and adds its nulls. Call it before the rest.
MUST_USE Status slots_enter(const Decoder *decoder, const IpcField *field, Slots *slots);

// The items that span the slots, in one of the field's buffers.
MUST_USE Status slots_read(const Decoder *decoder, const IpcField *field, size_t buffer,
                           size_t width, const Slots *slots, const char **items);

// A byte for each slot: the bit, or its opposite if `inverted`.
MUST_USE Status slots_read_bits(const Decoder *decoder, const IpcField *field, size_t buffer,
                                bool inverted, const Slots *slots, uint8_t **bytes);

MUST_USE Status slots_read_integers(const Decoder *decoder, const IpcField *field, size_t buffer,
                                    size_t width, bool is_signed, const Slots *slots,
                                    int64_t **integers);

// Where each slot's bytes or items start and end, with 0 <= start <= end; both are 0 for a null.
typedef struct {
    int64_t *starts;
    int64_t *ends;
} Extents;

MUST_USE Status slots_read_extents(const Decoder *decoder, const IpcField *field,
                                   const Slots *slots, Extents *extents);

// Moves from a run-end encoded array to its values.
MUST_USE Status slots_follow_runs(const Decoder *decoder, const IpcField *field, Slots *slots);
