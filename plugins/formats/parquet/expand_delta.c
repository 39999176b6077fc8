// DELTA_BINARY_PACKED, and the two encodings of strings that are built on it.
#include "base/varint.h"
#include "common/bitpack.h"
#include "expand.h"

enum {
    STEP = 256, // deltas unpacked at a time
    SHORT_COPY = 32,
};

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    uint64_t last; // sums wrap around
    char *out;
    size_t width;
} Deltas;

static ALWAYS_INLINE void add_up(Deltas *deltas, size_t width, const void *packed, bool wide,
                                 uint64_t least, size_t count) {
    uint64_t sum = deltas->last;
    char *out = deltas->out;
    for (size_t i = 0; i < count; i++) {
        sum += least + (wide ? ((const uint64_t *)packed)[i] : ((const uint32_t *)packed)[i]);
        memcpy(out + i * width, &sum, width);
    }
    deltas->last = sum;
    deltas->out += count * width;
}

static void read_miniblock(Deltas *deltas, unsigned bits, uint64_t least, size_t count) {
    for (size_t done = 0; done < count; done += STEP) {
        const uint8_t *packed = deltas->at + done / 8 * bits;
        size_t step = MIN(count - done, STEP);
        if (bits > 32) {
            uint64_t wide[STEP];
            bitpack_unpack64(packed, bits, step, wide);
            deltas->width == 4 ? add_up(deltas, 4, wide, true, least, step)
                               : add_up(deltas, 8, wide, true, least, step);
        } else {
            uint32_t narrow[STEP];
            bitpack_unpack32(packed, bits, step, narrow);
            deltas->width == 4 ? add_up(deltas, 4, narrow, false, least, step)
                               : add_up(deltas, 8, narrow, false, least, step);
        }
    }
}

static bool read_block(Deltas *deltas, size_t miniblocks, size_t miniblock_size, size_t *left) {
    uint64_t least;
    if (!varint_read(&deltas->at, deltas->end, &least) ||
        miniblocks > (size_t)(deltas->end - deltas->at)) {
        return false;
    }
    const uint8_t *widths = deltas->at;
    deltas->at += miniblocks;
    for (size_t i = 0; i < miniblocks && *left; i++) {
        size_t count = MIN(*left, miniblock_size);
        size_t bytes_left = (size_t)(deltas->end - deltas->at);
        if (widths[i] > 64 || (count * widths[i] + 7) / 8 > bytes_left) {
            return false;
        }
        read_miniblock(deltas, widths[i], (uint64_t)zigzag_decode(least), count);
        deltas->at += MIN(miniblock_size / 8 * widths[i], bytes_left);
        *left -= count;
    }
    return true;
}

// Takes a sequence off `encoded`, and appends it as integers of `width` bytes.
static Status read_deltas(Str *encoded, size_t most, size_t width, Buffer *integers) {
    const uint8_t *start = (const uint8_t *)encoded->data;
    Deltas deltas = {.at = start, .end = start + encoded->length, .width = width};
    uint64_t block_size;
    uint64_t miniblocks;
    uint64_t count;
    uint64_t first;
    if (!varint_read(&deltas.at, deltas.end, &block_size) ||
        !varint_read(&deltas.at, deltas.end, &miniblocks) ||
        !varint_read(&deltas.at, deltas.end, &count) ||
        !varint_read(&deltas.at, deltas.end, &first) || count > most || block_size > INT32_MAX ||
        miniblocks == 0 || miniblocks > block_size || block_size % (miniblocks * 8)) {
        return STATUS_BAD_DATA;
    }
    TRY(buffer_reserve(integers, count * width));
    deltas.last = (uint64_t)zigzag_decode(first);
    memcpy(integers->data + integers->length, &deltas.last, width);
    deltas.out = integers->data + integers->length + width;
    for (size_t left = count ? count - 1 : 0; left;) {
        if (!read_block(&deltas, miniblocks, block_size / miniblocks, &left)) {
            return STATUS_BAD_DATA;
        }
    }
    integers->length += count * width;
    *encoded = str_slice(*encoded, (size_t)(deltas.at - start), encoded->length);
    return STATUS_OK;
}

Status expand_delta_integers(const Leaf *leaf, Str encoded, size_t most, Expansion *expansion) {
    return read_deltas(&encoded, most, leaf->width, &expansion->values);
}

// Makes the values strings of the given lengths, which lie end to end in `text`.
static Status cut_strings(Str text, const uint32_t *lengths, size_t count, Buffer *values) {
    TRY(buffer_reserve(values, count * sizeof(Str)));
    Str *strings = (Str *)values->data;
    size_t offset = 0;
    for (size_t i = 0; i < count; i++) {
        strings[i] = (Str){text.data + MIN(offset, text.length), lengths[i]};
        offset += lengths[i];
    }
    values->length = count * sizeof(Str);
    return offset <= text.length ? STATUS_OK : STATUS_BAD_DATA;
}

Status expand_delta_lengths(UNUSED const Leaf *leaf, Str encoded, size_t most,
                            Expansion *expansion) {
    Buffer *lengths = &expansion->integers;
    TRY(read_deltas(&encoded, most, sizeof(uint32_t), lengths));
    return cut_strings(encoded, (const uint32_t *)lengths->data, lengths->length / sizeof(uint32_t),
                       &expansion->values);
}

// May write SHORT_COPY bytes however few are asked for, and they may overlap the source's.
static ALWAYS_INLINE void copy_piece(char *to, const char *from, size_t size) {
    if (size <= SHORT_COPY) {
        char piece[SHORT_COPY];
        memcpy(piece, from, SHORT_COPY);
        memcpy(to, piece, SHORT_COPY);
    } else {
        memcpy(to, from, size);
    }
}

// Each string is a prefix of the one before it, and a suffix. Turns the suffixes' lengths into the
// strings'.
static Status join_pieces(const uint32_t *prefixes, uint32_t *lengths, size_t count, Str suffixes,
                          Buffer *text) {
    size_t suffix_total = 0;
    size_t total = 0;
    size_t previous = 0;
    for (size_t i = 0; i < count; i++) {
        suffix_total += lengths[i];
        if (prefixes[i] > previous || suffix_total > suffixes.length) {
            return STATUS_BAD_DATA;
        }
        previous = (size_t)prefixes[i] + lengths[i];
        total += previous;
    }
    TRY(buffer_reserve(text, total));
    text->length = total;
    char *out = text->data;
    const char *suffix = suffixes.data;
    for (size_t i = 0; i < count; i++) {
        copy_piece(out, out - (i ? lengths[i - 1] : 0), prefixes[i]);
        copy_piece(out + prefixes[i], suffix, lengths[i]);
        suffix += lengths[i];
        lengths[i] += prefixes[i];
        out += lengths[i];
    }
    return STATUS_OK;
}

Status expand_delta_strings(const Leaf *leaf, Str encoded, size_t most, Expansion *expansion) {
    Buffer *numbers = &expansion->integers;
    TRY(read_deltas(&encoded, most, sizeof(uint32_t), numbers));
    size_t count = numbers->length / sizeof(uint32_t);
    TRY(read_deltas(&encoded, most, sizeof(uint32_t), numbers));
    if (numbers->length != 2 * count * sizeof(uint32_t)) {
        return STATUS_BAD_DATA;
    }
    uint32_t *prefixes = (uint32_t *)numbers->data;
    uint32_t *lengths = prefixes + count;
    if (leaf->physical == PHYSICAL_FIXED_LEN_BYTE_ARRAY) {
        TRY(join_pieces(prefixes, lengths, count, encoded, &expansion->values));
        return expansion->values.length == count * leaf->width ? STATUS_OK : STATUS_BAD_DATA;
    }
    TRY(join_pieces(prefixes, lengths, count, encoded, &expansion->text));
    return cut_strings(buffer_str(&expansion->text), lengths, count, &expansion->values);
}
