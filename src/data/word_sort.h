// One step of sorting: orders rows by as many leading bits of their 64-bit words as is cheap.
#pragma once

#include "base/compiler.h"

typedef struct {
    uint64_t *words;      // overwritten
    uint64_t *spare;      // as long
    const uint32_t *rows; // ascending
    uint32_t count;
    uint64_t wanted; // rows past this many may be dropped

    uint64_t least; // the two differ
    uint64_t greatest;
    bool descends;  // somewhere, so the words are not in order yet
    bool are_bytes; // rows that tie must share the sorted bits, and not merely be close
} Words;

// An entry is a row's number, below 32 bits that are equal where rows tie.
typedef struct {
    const uint64_t *entries;
    uint32_t count;
    unsigned unsorted_bits; // the lowest ones
} SortedWords;

// Stable.
SortedWords word_sort(const Words *words);

static inline bool entries_tie(uint64_t a, uint64_t b) {
    return (a ^ b) >> 32 == 0;
}
