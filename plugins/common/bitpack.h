// Integers of a fixed number of bits, packed from the low bit of each byte up. The input must be
// followed by MEMORY_PADDING readable bytes.
#pragma once

#include "base/compiler.h"

enum {
    BITPACK_GROUP = 8, // this many values fill a whole number of bytes
    BITPACK_SLACK = 32,
};

// Value `index`, of 0 to 32 bits.
static inline uint32_t bitpack_get(const uint8_t *packed, unsigned width, size_t index) {
    size_t bit = index * width;
    return (uint32_t)(load_u64(packed + bit / 8) >> bit % 8 & (((uint64_t)1 << width) - 1));
}

// Values of 0 to 32 bits. May write `count` rounded up to a multiple of BITPACK_SLACK.
void bitpack_unpack32(const uint8_t *packed, unsigned width, size_t count, uint32_t *values);

// Values of 0 to 64 bits. Writes exactly `count`.
void bitpack_unpack64(const uint8_t *packed, unsigned width, size_t count, uint64_t *values);
