// Aggregation by one integer key whose values lie close together, such as an id: each thread has
// an array of states indexed by the key, and nothing is hashed or scattered.
#pragma once

#include "exec/grouping/group_table.h"

typedef struct {
    uint64_t rows;    // that a thread can expect, or UINT64_MAX
    size_t bytes;     // that it may use
    double hit_share; // of the latest rows, those in the older half of the table's groups
} DenseOutlook;

// Whether a dense table should take over from this one, whose latest keys are given.
MUST_USE Status dense_propose(const GroupTable *table, const GroupLayout *layout,
                              const Vector *latest, DenseOutlook outlook, Arena *scratch,
                              KeyWindow *window);

// The window is read out in parts of this many values.
enum { DENSE_PART = 8 * PAGE_ROWS };

static inline size_t dense_part_count(KeyWindow window) {
    return ((size_t)window.size + DENSE_PART - 1) / DENSE_PART;
}

// The window of a table that can take one part of all the threads' tables.
static inline KeyWindow dense_part_window(KeyWindow window, size_t part) {
    return (KeyWindow){window.origin + part * DENSE_PART - 1, DENSE_PART + 1};
}
