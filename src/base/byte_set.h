// Sets of ASCII characters, tested against 64 bytes of padded text at a time.
#pragma once

#include "base/str.h"

enum { BYTE_SET_BLOCK = 64 };

// All zeros is the empty set. A character's low four bits pick a byte, and the others a bit.
typedef struct {
    uint8_t columns[16];
} ByteSet;

static inline void byte_set_add(ByteSet *set, char ascii) {
    set->columns[ascii & 15] |= (uint8_t)(1 << (ascii >> 4));
}

// Bit i tells whether the byte at `start` + i is in the set; it is 0 past the end of the text.
uint64_t byte_set_mask(const ByteSet *set, Str text, size_t start);
