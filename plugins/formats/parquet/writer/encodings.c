#include "encodings.h"

#include "base/cpu.h"
#include "common/bitpack.h"

enum {
    // A shorter run saves few bytes, and costs the reader a turn of its loop.
    SHORTEST_RUN_BITS = 96,
    DELTA_BLOCK = 256,
    DELTA_MINIBLOCKS = 4,
    DELTA_MINIBLOCK = DELTA_BLOCK / DELTA_MINIBLOCKS
};

// Packs `count` values that fit `bits` into whole bytes, and returns their end. Writes up to eight
// bytes past it.
static ALWAYS_INLINE char *pack(char *to, const void *values, size_t width, size_t count,
                                unsigned bits) {
    uint64_t word = 0;
    unsigned filled = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value = width == 1   ? ((const uint8_t *)values)[i]
                         : width == 4 ? ((const uint32_t *)values)[i]
                                      : ((const uint64_t *)values)[i];
        word |= value << filled;
        filled += bits;
        if (filled >= 64) {
            to = mempcpy(to, &word, sizeof word);
            filled -= 64;
            word = filled ? value >> (bits - filled) : 0;
        }
    }
    memcpy(to, &word, sizeof word);
    return to + (filled + 7) / 8;
}

Status encode_booleans(Buffer *out, const uint8_t *values, size_t count) {
    TRY(buffer_reserve(out, count / 8 + 1));
    out->length = (size_t)(pack(out->data + out->length, values, 1, count, 1) - out->data);
    return STATUS_OK;
}

Status encode_run(Buffer *out, uint32_t value, size_t count, unsigned bits) {
    char bytes[VARINT_MAX_BYTES + sizeof value];
    char *end = mempcpy(varint_write(bytes, count << 1), &value, (bits + 7) / 8);
    return buffer_append(out, bytes, count ? (size_t)(end - bytes) : 0);
}

static Status encode_packed(Buffer *out, const uint32_t *values, size_t count, unsigned bits) {
    size_t groups = (count + BITPACK_GROUP - 1) / BITPACK_GROUP;
    if (!groups) {
        return STATUS_OK;
    }
    TRY(buffer_reserve(out, VARINT_MAX_BYTES + groups * bits));
    char *start = varint_write(out->data + out->length, groups << 1 | 1);
    char *end = start + groups * bits;
    char *packed = pack(start, values, sizeof *values, count, bits);
    memset(packed, 0, (size_t)(end - packed));
    out->length = (size_t)(end - out->data);
    return STATUS_OK;
}

static inline bool group_is_uniform(const uint32_t *values) {
    uint64_t pair = values[0] * 0x100000001;
    return !((load_u64(values) ^ pair) | (load_u64(values + 2) ^ pair) |
             (load_u64(values + 4) ^ pair) | (load_u64(values + 6) ^ pair));
}

// Only the last packed stretch may end within a group, so runs are looked for where groups start.
Status encode_hybrid(Buffer *out, const uint32_t *values, size_t count, unsigned bits) {
    size_t done = 0;
    for (size_t at = 0; at + BITPACK_GROUP <= count;) {
        size_t end = at + BITPACK_GROUP;
        if (!group_is_uniform(values + at)) {
            at = end;
            continue;
        }
        while (end < count && values[end] == values[at]) {
            end++;
        }
        if ((end - at) * bits < SHORTEST_RUN_BITS) {
            at += (end - at) / BITPACK_GROUP * BITPACK_GROUP;
            continue;
        }
        TRY(encode_packed(out, values + done, at - done, bits));
        TRY(encode_run(out, values[at], end - at, bits));
        done = at = end;
    }
    return encode_packed(out, values + done, count - done, bits);
}

static ALWAYS_INLINE int64_t integer_at(const void *values, size_t index, size_t width) {
    return width == 4 ? ((const int32_t *)values)[index] : ((const int64_t *)values)[index];
}

// The `count` steps from value `first` on. They wrap at the integers' own width, as readers expect.
VECTORIZED(char *, pack_delta_block,
           (char *to, const void *values, size_t first, size_t count, size_t width),
           (to, values, first, count, width)) {
    uint64_t steps[DELTA_BLOCK];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t step = (uint64_t)integer_at(values, first + i + 1, width) -
                        (uint64_t)integer_at(values, first + i, width);
        int64_t wrapped = width == 4 ? (int32_t)step : (int64_t)step;
        least = MIN(least, wrapped);
        steps[i] = (uint64_t)wrapped;
    }
    for (size_t i = count; i < DELTA_BLOCK; i++) {
        steps[i] = (uint64_t)least;
    }
    char *widths = varint_write(to, zigzag_encode(least));
    to = widths + DELTA_MINIBLOCKS;
    for (size_t block = 0; block < DELTA_MINIBLOCKS; block++) {
        uint64_t *excess = steps + block * DELTA_MINIBLOCK;
        uint64_t all = 0;
        for (size_t i = 0; i < DELTA_MINIBLOCK; i++) {
            all |= excess[i] -= (uint64_t)least;
        }
        widths[block] = (char)bits_needed(all);
        to = pack(to, excess, sizeof *excess, DELTA_MINIBLOCK, bits_needed(all));
    }
    return to;
}

Status encode_deltas(Buffer *out, const void *values, size_t count, size_t width) {
    size_t blocks = count / DELTA_BLOCK + 2;
    TRY(buffer_reserve(out, blocks * (VARINT_MAX_BYTES + DELTA_MINIBLOCKS + DELTA_BLOCK * width)));
    char *to = varint_write(out->data + out->length, DELTA_BLOCK);
    to = varint_write(to, DELTA_MINIBLOCKS);
    to = varint_write(to, count);
    to = varint_write(to, count ? zigzag_encode(integer_at(values, 0, width)) : 0);
    for (size_t first = 0; first + 1 < count; first += DELTA_BLOCK) {
        to = pack_delta_block(to, values, first, MIN(count - 1 - first, DELTA_BLOCK), width);
    }
    out->length = (size_t)(to - out->data);
    return STATUS_OK;
}
