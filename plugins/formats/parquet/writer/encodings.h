// Parquet's encodings of numbers. Each function appends.
#pragma once

#include "base/buffer.h"
#include "base/varint.h"

static inline unsigned bits_needed(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

// The hybrid of runs and bit-packing, without a length before it. `values` must be padded.
MUST_USE Status encode_hybrid(Buffer *out, const uint32_t *values, size_t count, unsigned bits);

// The same for one value, repeated.
MUST_USE Status encode_run(Buffer *out, uint32_t value, size_t count, unsigned bits);

// DELTA_BINARY_PACKED, of integers of 4 or 8 bytes.
MUST_USE Status encode_deltas(Buffer *out, const void *values, size_t count, size_t width);

// PLAIN booleans, from a byte each.
MUST_USE Status encode_booleans(Buffer *out, const uint8_t *values, size_t count);
