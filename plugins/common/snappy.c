// Snappy is a length and then elements, each of which appends literal bytes or repeats earlier
// output. An element starts with a tag byte, whose low two bits give its kind.
//
// Where an element starts depends on the tag before it, which holds a plain decoder to one element
// in seven cycles or more. With AVX2, list_elements() finds and parses all those in 32 bytes at
// once, and what remains for each is a load and a store.
#include "common/snappy.h"

#include "base/cpu.h"
#include "base/varint.h"
#include "common/lz_copy.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum {
    KIND_LITERAL,
    KIND_NEAR_COPY, // 11 bits of offset
    KIND_COPY,      // 16 bits
    KIND_FAR_COPY,  // 32 bits
};

enum {
    LONGEST_TAG_LITERAL = 60, // a longer one has its length after the tag
    LONGEST_COPY = 64,        // so whole moves overrun by no more than the padding
    BLOCK = 32,
};

typedef struct {
    const uint8_t *in;
    const uint8_t *in_end;
    uint8_t *out_start;
    uint8_t *out;
    uint8_t *out_end;
} Cursor;

static ALWAYS_INLINE size_t low_bytes(const uint8_t *bytes, size_t count) {
    return load_u32(bytes) & (((uint64_t)1 << 8 * count) - 1);
}

static ALWAYS_INLINE bool decode_element(Cursor *cursor) {
    size_t tag = *cursor->in++;
    size_t kind = tag & 3;
    size_t length = (tag >> 2) + 1;
    size_t in_left = (size_t)(cursor->in_end - cursor->in);
    size_t out_left = (size_t)(cursor->out_end - cursor->out);
    if (kind == KIND_LITERAL) {
        size_t extra = 0;
        if (UNLIKELY(length > LONGEST_TAG_LITERAL)) {
            extra = length - LONGEST_TAG_LITERAL;
            length = low_bytes(cursor->in, extra) + 1;
        }
        if (UNLIKELY(extra + length > in_left || length > out_left)) {
            return false;
        }
        if (LIKELY(length <= LZ_MOVE)) {
            lz_move(cursor->out, cursor->in + extra);
        } else {
            memcpy(cursor->out, cursor->in + extra, length);
        }
        cursor->in += extra + length;
    } else {
        size_t extra = kind + (kind == KIND_FAR_COPY);
        size_t if_near = 0 - (size_t)(kind == KIND_NEAR_COPY);
        size_t offset = low_bytes(cursor->in, extra) | (tag >> 5 << 8 & if_near);
        length += (3 - (tag >> 5 << 3)) & if_near;
        if (UNLIKELY(extra > in_left || length > out_left ||
                     offset - 1 >= (size_t)(cursor->out - cursor->out_start))) {
            return false;
        }
        if (LIKELY(length <= MIN(offset, LZ_MOVE))) {
            lz_move(cursor->out, cursor->out - offset);
        } else {
            lz_repeat(cursor->out, offset, length);
        }
        cursor->in += extra;
    }
    cursor->out += length;
    return true;
}

// Decodes the elements that start within the next `size` bytes.
static bool decode_plainly(Cursor *cursor, size_t size) {
    Cursor local = *cursor;
    const uint8_t *stop = local.in + MIN(size, (size_t)(local.in_end - local.in));
    while (local.in < stop) {
        if (!decode_element(&local)) {
            return false;
        }
    }
    *cursor = local;
    return true;
}

#if CPU_X86

enum {
    WINDOW = 512, // bytes of input that are listed at a time
    LITERAL_ORIGIN = WINDOW + LONGEST_COPY,
    MOST_ELEMENTS = WINDOW / 2,
    // Positions in a half of a block carry this bias. A shuffle ignores it, and gives zero for a
    // position past the half, since that has the high bit set.
    BIAS = 0x70,
};

// Each element appends `length` bytes from `offset` before the end of the output; or for a literal,
// from before the window's LITERAL_ORIGIN.
typedef struct {
    uint16_t offsets[MOST_ELEMENTS];
    struct {
        uint8_t length;
        uint8_t is_literal;
    } sizes[MOST_ELEMENTS];
    size_t count;
    size_t total_length;
    size_t longest;
} Elements;

#define BYTES(value) _mm256_set1_epi8((char)(value))
#define WORDS(value) _mm256_set1_epi16((short)(value))

TARGET_AVX2 static ALWAYS_INLINE __m256i load_block(const uint8_t *bytes) {
    return _mm256_loadu_si256((const __m256i *)bytes);
}

// Moves those positions that `mask` selects by a table of jumps. One past the half stays there.
TARGET_AVX2 static ALWAYS_INLINE __m256i jump(__m256i positions, __m256i jumps, __m256i mask) {
    return _mm256_max_epu8(positions, _mm256_shuffle_epi8(jumps, positions) & mask);
}

// Gives the starts of the elements in each half, at most 8, twice in each 16-bit lane. `*entry` is
// the start of the first, in every byte; it moves on to the next block's.
TARGET_AVX2 static ALWAYS_INLINE __m256i find_starts(__m256i block, __m128i *entry) {
    // Any byte might be a tag. Tabulate where 1, 2, 4 and 8 elements from it would end.
    __m256i kinds = block & BYTES(3);
    __m256i literal_lengths = _mm256_sub_epi8(_mm256_srli_epi16(block, 2) & BYTES(63), BYTES(-1));
    __m256i operand_sizes = kinds | (literal_lengths & _mm256_cmpeq_epi8(kinds, BYTES(0)));
    __m256i after_tags = _mm256_broadcastsi128_si256(_mm_add_epi8(
        _mm_setr_epi8(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16), _mm_set1_epi8(BIAS)));
    __m256i by_1 = _mm256_add_epi8(after_tags, operand_sizes);
    __m256i by_2 = jump(by_1, by_1, BYTES(-1));
    __m256i by_4 = jump(by_2, by_2, BYTES(-1));
    __m256i exits = _mm256_sub_epi8(jump(by_4, by_4, BYTES(-1)), BYTES(16));

    __m128i half = _mm_set1_epi8(16);
    __m128i first = *entry;
    __m128i second = _mm_max_epu8(_mm_sub_epi8(first, half),
                                  _mm_shuffle_epi8(_mm256_castsi256_si128(exits), first));
    *entry = _mm_max_epu8(_mm_sub_epi8(second, half),
                          _mm_shuffle_epi8(_mm256_extracti128_si256(exits, 1), second));

    // Lane n of a half makes n jumps.
    __m256i starts = _mm256_set_m128i(second, first);
    starts = jump(starts, by_1, _mm256_set1_epi32(-0x10000));
    starts = jump(starts, by_2, _mm256_set1_epi64x(-0x100000000));
    return jump(starts, by_4, _mm256_setr_epi64x(0, -1, 0, -1));
}

TARGET_AVX2 static ALWAYS_INLINE void store_halves(void *array, size_t first, size_t second,
                                                   __m256i words) {
    _mm_storeu_si128((__m128i *)((uint16_t *)array + first), _mm256_castsi256_si128(words));
    _mm_storeu_si128((__m128i *)((uint16_t *)array + second), _mm256_extracti128_si256(words, 1));
}

// The elements of a block, in 16-bit lanes. Lanes without one have length 0.
typedef struct {
    __m256i lengths;
    __m256i offsets;
    __m256i is_literal;
} Parsed;

// False if the block has a long literal or a far copy. `origins` gives a literal's offset when its
// biased start is subtracted.
TARGET_AVX2 static ALWAYS_INLINE bool parse_block(const uint8_t *block, __m256i starts,
                                                  __m256i origins, Parsed *parsed) {
    __m256i low_starts = starts | WORDS(0x8000);
    __m256i tags = _mm256_shuffle_epi8(load_block(block), low_starts);
    __m256i kinds = tags & WORDS(3);
    __m256i is_literal = _mm256_cmpeq_epi16(kinds, WORDS(KIND_LITERAL));
    __m256i is_near = _mm256_cmpeq_epi16(kinds, WORDS(KIND_NEAR_COPY));
    __m256i upper = _mm256_srli_epi16(tags, 2);
    __m256i lengths = _mm256_blendv_epi8(_mm256_add_epi16(upper, WORDS(1)),
                                         _mm256_add_epi16(upper & WORDS(7), WORDS(4)), is_near);
    __m256i high_bytes = _mm256_blendv_epi8(_mm256_shuffle_epi8(load_block(block + 2), low_starts),
                                            _mm256_srli_epi16(tags, 5), is_near);
    __m256i offsets =
        _mm256_shuffle_epi8(load_block(block + 1), low_starts) | _mm256_slli_epi16(high_bytes, 8);
    __m256i literal_offsets = _mm256_sub_epi16(origins, _mm256_srli_epi16(starts, 8));
    *parsed = (Parsed){lengths & _mm256_cmpgt_epi16(starts, WORDS(0)),
                       _mm256_blendv_epi8(offsets, literal_offsets, is_literal), is_literal};
    __m256i is_long = _mm256_cmpgt_epi16(upper & is_literal, WORDS(LONGEST_TAG_LITERAL - 1));
    return !_mm256_movemask_epi8(is_long | _mm256_cmpeq_epi16(kinds, WORDS(KIND_FAR_COPY)));
}

TARGET_AVX2 static ALWAYS_INLINE void sum_up(__m256i totals, __m256i longest, Elements *elements) {
    uint16_t lanes[2][16];
    memcpy(lanes[0], &totals, sizeof totals);
    memcpy(lanes[1], &longest, sizeof longest);
    uint16_t sum = 0;
    uint16_t most = 0;
    for (size_t i = 0; i < 16; i++) {
        sum += lanes[0][i];
        most = MAX(most, lanes[1][i]);
    }
    elements->total_length = sum;
    elements->longest = most;
}

// Lists the elements that start in some blocks, up to one that cannot be parsed, and returns where
// the next element starts. Two short loops overlap their long latencies better than one would.
TARGET_AVX2 NO_INLINE static size_t list_elements(const uint8_t *in, size_t blocks,
                                                  Elements *elements) {
    __m256i starts[WINDOW / BLOCK];
    uint8_t entries[WINDOW / BLOCK + 1] = {BIAS};
    __m128i entry = _mm_set1_epi8(BIAS);
    for (size_t i = 0; i < blocks; i++) {
        starts[i] = find_starts(load_block(in + i * BLOCK), &entry);
        entries[i + 1] = (uint8_t)_mm_extract_epi8(entry, 0);
    }
    __m256i origins = _mm256_set_m128i(_mm_set1_epi16(LITERAL_ORIGIN + BIAS - 17),
                                       _mm_set1_epi16(LITERAL_ORIGIN + BIAS - 1));
    __m256i totals = WORDS(0);
    __m256i longest = WORDS(0);
    size_t count = 0;
    size_t done = 0;
    for (Parsed parsed;
         done < blocks && parse_block(in + done * BLOCK, starts[done], origins, &parsed); done++) {
        unsigned found = ~(unsigned)_mm256_movemask_epi8(starts[done]);
        size_t second = count + (size_t)__builtin_popcount(found & 0x5555);
        store_halves(elements->offsets, count, second, parsed.offsets);
        store_halves(elements->sizes, count, second,
                     parsed.lengths | _mm256_slli_epi16(parsed.is_literal, 8));
        count += (size_t)__builtin_popcount(found & 0x55555555);
        totals = _mm256_add_epi16(totals, parsed.lengths);
        longest = _mm256_max_epu16(longest, parsed.lengths);
        origins = _mm256_sub_epi16(origins, WORDS(BLOCK));
    }
    elements->count = count;
    sum_up(totals, longest, elements);
    return done * BLOCK + entries[done] - BIAS;
}

// Moves `width` bytes for every element, so that no branch depends on a length.
TARGET_AVX2 static ALWAYS_INLINE bool apply_elements(const Cursor *cursor, const Elements *elements,
                                                     size_t width) {
    const uint8_t *literal_origin = cursor->in + LITERAL_ORIGIN;
    uint8_t *start = cursor->out_start;
    uint8_t *out = cursor->out;
    size_t count = elements->count;
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        size_t offset = elements->offsets[i];
        size_t length = elements->sizes[i].length;
        if (UNLIKELY(offset < length || offset > (size_t)(out - start))) {
            if (offset - 1 >= (size_t)(out - start)) {
                return false;
            }
            lz_repeat(out, offset, length);
        } else {
            const uint8_t *from = (elements->sizes[i].is_literal ? literal_origin : out) - offset;
            if (width == LZ_MOVE) {
                lz_move(out, from);
            } else {
                __m256i first = load_block(from);
                if (width > BLOCK) {
                    _mm256_storeu_si256((__m256i *)(out + BLOCK), load_block(from + BLOCK));
                }
                _mm256_storeu_si256((__m256i *)out, first);
            }
        }
        out += length;
    }
    return true;
}

// In a column of numbers that rise slowly, such as times, every other element copies most of the
// number before it.
TARGET_AVX2 static bool copies_neighbours(const Elements *elements) {
    if (elements->count < 16 || elements->longest > LZ_MOVE) {
        return false;
    }
    __m256i hits = _mm256_cmpeq_epi16(load_block((const uint8_t *)elements->offsets), WORDS(8));
    return __builtin_popcount((unsigned)_mm256_movemask_epi8(hits)) / 2 >= 3;
}

// A load that spans two recent stores waits for both to reach the cache. Loading each element
// before the previous one is stored lets such a copy take its bytes straight from one store.
TARGET_AVX2 static bool apply_staggered(const Cursor *cursor, const Elements *elements) {
    const uint8_t *literal_origin = cursor->in + LITERAL_ORIGIN;
    uint8_t *start = cursor->out_start;
    uint8_t *out = cursor->out;
    uint8_t *held_at = out;
    __m128i held = _mm_setzero_si128();
    for (size_t i = 0, count = elements->count; i < count; i++) {
        size_t offset = elements->offsets[i];
        uint8_t *end = out + elements->sizes[i].length;
        if (UNLIKELY(offset < (size_t)(end - held_at) || offset > (size_t)(out - start))) {
            if (offset - 1 >= (size_t)(out - start)) {
                return false;
            }
            _mm_storeu_si128((__m128i *)held_at, held);
            lz_repeat(out, offset, (size_t)(end - out));
            held_at = end;
        } else {
            const uint8_t *from = (elements->sizes[i].is_literal ? literal_origin : out) - offset;
            __m128i loaded = _mm_loadu_si128((const __m128i *)from);
            _mm_storeu_si128((__m128i *)held_at, held);
            held = loaded;
            held_at = out;
        }
        out = end;
    }
    _mm_storeu_si128((__m128i *)held_at, held);
    return true;
}

TARGET_AVX2 static bool decode_window(Cursor *cursor) {
    size_t in_left = (size_t)(cursor->in_end - cursor->in);
    // Near the start, a literal's offset could be taken for a copy from before the output.
    if (in_left < LONGEST_COPY + BLOCK || cursor->out - cursor->out_start < LITERAL_ORIGIN) {
        return decode_plainly(cursor, BLOCK);
    }
    Elements elements;
    size_t taken =
        list_elements(cursor->in, MIN(WINDOW, in_left - LONGEST_COPY) / BLOCK, &elements);
    if (elements.total_length > (size_t)(cursor->out_end - cursor->out)) {
        return false;
    }
    bool intact = copies_neighbours(&elements)  ? apply_staggered(cursor, &elements)
                  : elements.longest <= LZ_MOVE ? apply_elements(cursor, &elements, LZ_MOVE)
                  : elements.longest <= BLOCK   ? apply_elements(cursor, &elements, BLOCK)
                                                : apply_elements(cursor, &elements, LONGEST_COPY);
    cursor->in += taken;
    cursor->out += elements.total_length;
    return intact && (taken >= WINDOW || decode_plainly(cursor, BLOCK));
}

#endif

static bool decode_some(Cursor *cursor) {
#if CPU_X86
    if (cpu_has_avx2()) {
        return decode_window(cursor);
    }
#endif
    return decode_plainly(cursor, 4096);
}

Status snappy_advance(Unpacker *unpacker, size_t size) {
    CodecOutput *output = &unpacker->output;
    const uint8_t *in = (const uint8_t *)unpacker->input.data;
    uint8_t *out = (uint8_t *)output->data;
    Cursor cursor = {in, in + unpacker->input.length, out, out + output->size, unpacker->state};
    if (!unpacker->state) {
        uint64_t length;
        if (!varint_read(&cursor.in, cursor.in_end, &length) || length > output->capacity) {
            return STATUS_BAD_DATA;
        }
        unpacker->state = cursor.out_end = out + length;
    }
    while (cursor.in < cursor.in_end && (size_t)(cursor.out - out) < size) {
        if (!decode_some(&cursor)) {
            return STATUS_BAD_DATA;
        }
    }
    unpacker->input = str_slice(unpacker->input, (size_t)(cursor.in - in), unpacker->input.length);
    output->size = (size_t)(cursor.out - out);
    return unpacker->input.length || cursor.out == cursor.out_end ? STATUS_OK : STATUS_BAD_DATA;
}
