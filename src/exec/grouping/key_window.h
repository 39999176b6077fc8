// Numbers the groups of one integer key without a table: within a window of values, a key's group
// is its offset. Group 0 is null's.
#pragma once

#include "functions/aggregate.h"

typedef struct {
    int64_t least;
    int64_t most;
} IntegerRange;

// Of the first `rows` slots, at least one, of a flat vector of booleans or integers.
IntegerRange integer_range(const Vector *flat, uint32_t rows);

static inline uint64_t range_spread(IntegerRange range) {
    return (uint64_t)range.most - (uint64_t)range.least;
}

typedef struct {
    uint64_t origin; // the value of group 0, were it not null's
    uint32_t size;
} KeyWindow;

// Covers the range, and a sixteenth more on each side for the values that are yet to come.
KeyWindow key_window_around(IntegerRange range);

static inline bool key_window_covers(KeyWindow window, IntegerRange range) {
    uint64_t offset = (uint64_t)range.least - window.origin;
    return offset > 0 && offset < window.size && range_spread(range) < window.size - offset;
}

// Each row's group. Returns false if some rows lie outside the window: they get `window.size`.
bool key_window_groups(KeyWindow window, const Vector *flat, uint32_t *groups);

// The keys of consecutive groups.
MUST_USE Status key_window_keys(KeyWindow window, Type type, uint32_t first, uint32_t count,
                                Arena *arena, const Vector **keys);
