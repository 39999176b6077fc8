// Little-endian base-128 integers, and the zigzag form of signed ones.
#pragma once

#include "base/compiler.h"

enum { VARINT_MAX_BYTES = 10 };

// Returns the end of what it wrote.
static inline char *varint_write(char *to, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        *to++ = (char)(value | 0x80);
    }
    *to++ = (char)value;
    return to;
}

// Moves `*at` past the number. False when it runs past `end` or past 64 bits.
MUST_USE static inline bool varint_read(const uint8_t **at, const uint8_t *end, uint64_t *value) {
    uint64_t sum = 0;
    for (unsigned shift = 0; shift < 64 && *at < end; shift += 7) {
        uint8_t byte = *(*at)++;
        sum |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) {
            *value = sum;
            return true;
        }
    }
    return false;
}

static inline uint64_t zigzag_encode(int64_t value) {
    return (uint64_t)value << 1 ^ (uint64_t)(value >> 63);
}

static inline int64_t zigzag_decode(uint64_t value) {
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}
