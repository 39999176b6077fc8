// The copies of the LZ77 codecs. They move whole registers, so they overrun into the padding.
#pragma once

#include <string.h>

#include "base/compiler.h"

enum { LZ_MOVE = 16 };

// The two ranges may overlap.
static ALWAYS_INLINE void lz_move(uint8_t *to, const uint8_t *from) {
    uint8_t bytes[LZ_MOVE];
    memcpy(bytes, from, LZ_MOVE);
    memcpy(to, bytes, LZ_MOVE);
}

// Appends `length` bytes from `offset` back. A copy that reaches into its own output repeats a
// pattern, which doubles until a move fits.
static ALWAYS_INLINE void lz_repeat(uint8_t *out, size_t offset, size_t length) {
    const uint8_t *from = out - offset;
    const uint8_t *end = out + length;
    if (offset == sizeof(uint64_t)) {
        // A run of equal numbers: reading back what was just written would stall.
        uint64_t word = load_u64(from);
        for (; out < end; out += 4 * LZ_MOVE) {
            for (size_t i = 0; i < 4 * LZ_MOVE; i += sizeof word) {
                memcpy(out + i, &word, sizeof word);
            }
        }
        return;
    }
    for (; out - from < LZ_MOVE && out < end; out += out - from) {
        lz_move(out, from);
    }
    for (; out < end; out += LZ_MOVE, from += LZ_MOVE) {
        lz_move(out, from);
    }
}
