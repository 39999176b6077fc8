// Finds runs of rows with equal keys, as in sorted data or a column that is mostly empty strings.
// Only the first row of each needs looking up.
#pragma once

#include "data/vector.h"

typedef struct {
    const uint8_t *is_start; // of each row
    Selection starts;
} KeyRuns;

// Leaves `is_start` NULL where too few rows repeat to pay. It may miss repeats, and compares no
// string's bytes.
MUST_USE Status key_runs_find(const Vector *const *keys, size_t key_count, uint32_t rows,
                              Arena *scratch, KeyRuns *runs);

// The run of each row, counted from 0. NULL when memory runs out.
MUST_USE const uint32_t *key_runs_number(KeyRuns runs, uint32_t rows, Arena *scratch);
