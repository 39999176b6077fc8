// The hybrid of repeated and bit-packed runs that holds levels, dictionary codes and booleans.
// A function that returns false has run out of data.
#pragma once

#include "base/str.h"
#include "common/bitpack.h"

enum {
    RLE_MAX_WIDTH = 32,
    RLE_SLACK = BITPACK_SLACK // values that a read may write past those asked for
};

typedef struct {
    const uint8_t *next_run;
    const uint8_t *end;
    unsigned width;

    uint64_t left;         // in the current run
    const uint8_t *packed; // or NULL, in a repeated run
    uint64_t position;     // among the packed values
    uint32_t repeated;
} Rle;

// The bytes must be followed by MEMORY_PADDING.
Rle rle_over(Str bytes, unsigned width);

// Bytes that are one bit-packed run with no header.
Rle rle_over_packed(Str bytes, unsigned width);

// Whether the next `count` values lie in one repeated run. If so, takes them.
bool rle_take_repeat(Rle *rle, size_t count, uint32_t *value);

MUST_USE bool rle_read(Rle *rle, size_t count, uint32_t *values);
MUST_USE bool rle_skip(Rle *rle, size_t count);

// Takes `count` definition levels, and counts those that are `present`. Unless `nulls` is NULL, it
// gets a 1 for each of the others and a 0 for these.
MUST_USE bool rle_read_nulls(Rle *rle, size_t count, uint32_t present, uint8_t *nulls,
                             size_t *present_count);
