// Finds the nth least of any number of values, in linear time and bounded memory.
#pragma once

#include "functions/aggregates/block_store.h"

// Doubles as order_double() gives them: some blocks, and some more.
typedef struct {
    BlockStore *store;
    const uint64_t *blocks;
    size_t block_count;
    const int64_t *loose;
    size_t loose_count; // at most a block's

    // If set, each stands for its distance from `origin`.
    bool as_distances;
    double origin;
} Population;

static inline uint64_t population_count(const Population *population) {
    return population->block_count * BLOCK_NUMBERS + population->loose_count;
}

// The value at `rank`, from 0, and the one after it; or the same again if it is the last.
MUST_USE Status population_nth(const Population *population, uint64_t rank, Budget *budget,
                               double pair[2], Error *error);
