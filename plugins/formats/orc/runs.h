// Expands ORC's run-length encodings of integers, whole runs at a time.
#pragma once

#include "base/compiler.h"

enum {
    MAX_RUN = 512,
    RUN_SLACK = MAX_RUN + 16, // how far past the wanted values an expansion may write
    MAX_RUN_BYTES = 4400,
};

typedef struct {
    const uint8_t *at;
    const uint8_t *end;        // followed by MEMORY_PADDING
    const uint8_t *last_start; // no run is begun after this
    bool is_signed;
} Runs;

// Each adds runs to `values`, which has `*count`, until it has `wanted` or more, or `at` passes
// `last_start`. False if a run is malformed or crosses the end.
MUST_USE bool runs_expand_v1(Runs *runs, size_t wanted, int64_t *values, size_t *count);
MUST_USE bool runs_expand_v2(Runs *runs, size_t wanted, int64_t *values, size_t *count);
