// Members that share their high 16 bits form a container: an array, a bitset, or runs.
#include "roaring.h"

#include "common/take.h"

enum {
    COOKIE_WITHOUT_RUNS = 12346,
    COOKIE_WITH_RUNS = 12347,
    FEWEST_WITH_OFFSETS = 4,
    LARGEST_ARRAY = 4096,
    HALF = 2,
    WORD = 4,
    BITSET_BYTES = 8192,
};

static uint32_t half_at(Str halves, size_t index) {
    const uint8_t *bytes = (const uint8_t *)halves.data + index * HALF;
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

typedef struct {
    uint32_t high;
    uint32_t *next;
    const uint32_t *end;
} Container;

static Status decode_array(Str *bytes, Container *container) {
    size_t count = (size_t)(container->end - container->next);
    Str values;
    TRY(take_piece(bytes, count * HALF, &values));
    for (size_t i = 0; i < count; i++) {
        *container->next++ = container->high | half_at(values, i);
    }
    return STATUS_OK;
}

static Status decode_bitset(Str *bytes, Container *container) {
    Str bits;
    TRY(take_piece(bytes, BITSET_BYTES, &bits));
    for (uint32_t at = 0; at < BITSET_BYTES; at += sizeof(uint64_t)) {
        for (uint64_t word = load_u64(bits.data + at); word; word &= word - 1) {
            if (container->next == container->end) {
                return STATUS_BAD_DATA;
            }
            *container->next++ = container->high | (at * 8 + (uint32_t)__builtin_ctzll(word));
        }
    }
    return STATUS_OK;
}

static Status decode_runs(Str *bytes, Container *container) {
    Str count, runs;
    TRY(take_piece(bytes, HALF, &count));
    TRY(take_piece(bytes, (size_t)half_at(count, 0) * WORD, &runs));
    for (size_t i = 0; i < runs.length / HALF; i += 2) {
        uint32_t first = half_at(runs, i), last = first + half_at(runs, i + 1);
        if (last > UINT16_MAX || last - first >= container->end - container->next) {
            return STATUS_BAD_DATA;
        }
        for (uint32_t low = first; low <= last; low++) {
            *container->next++ = container->high | low;
        }
    }
    return STATUS_OK;
}

// A header has a key and a size less one for each container, and may have a bit for each.
static Status take_header(Str *bytes, Str *keys_and_sizes, Str *are_runs) {
    Str cookie, field;
    TRY(take_piece(bytes, WORD, &cookie));
    bool has_runs = half_at(cookie, 0) == COOKIE_WITH_RUNS;
    if (!has_runs && load_u32(cookie.data) != COOKIE_WITHOUT_RUNS) {
        return STATUS_BAD_DATA;
    }
    TRY(take_piece(bytes, has_runs ? 0 : WORD, &field));
    size_t count = has_runs ? half_at(cookie, 1) + 1 : load_u32(field.data);
    TRY(take_piece(bytes, has_runs ? (count + 7) / 8 : 0, are_runs));
    TRY(take_piece(bytes, count * WORD, keys_and_sizes));
    bool has_offsets = !has_runs || count >= FEWEST_WITH_OFFSETS;
    return take_piece(bytes, has_offsets ? count * WORD : 0, &field);
}

Status roaring_decode(Str bytes, uint32_t *members, size_t count) {
    Str keys_and_sizes, are_runs;
    TRY(take_header(&bytes, &keys_and_sizes, &are_runs));
    size_t filled = 0;
    for (size_t i = 0; i < keys_and_sizes.length / WORD; i++) {
        size_t size = half_at(keys_and_sizes, 2 * i + 1) + 1;
        if (size > count - filled) {
            return STATUS_BAD_DATA;
        }
        Container container = {half_at(keys_and_sizes, 2 * i) << 16, members + filled,
                               members + filled + size};
        TRY(are_runs.length && (uint8_t)are_runs.data[i / 8] >> i % 8 & 1
                ? decode_runs(&bytes, &container)
            : size > LARGEST_ARRAY ? decode_bitset(&bytes, &container)
                                   : decode_array(&bytes, &container));
        if (container.next != container.end) {
            return STATUS_BAD_DATA;
        }
        filled += size;
    }
    bool intact = filled == count;
    for (size_t i = 1; i < filled; i++) {
        intact &= members[i - 1] < members[i];
    }
    return intact ? STATUS_OK : STATUS_BAD_DATA;
}
