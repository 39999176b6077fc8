// Runs are often short, so they are written in fixed steps that overshoot, and few loops end at a
// place that the CPU cannot predict. Arithmetic wraps, as the writers' does.
#include "runs.h"

#include <string.h>

#include "base/cpu.h"
#include "base/varint.h"

#if CPU_X86
#include <immintrin.h>
#endif

typedef enum {
    RUN_SHORT_REPEAT,
    RUN_DIRECT,
    RUN_PATCHED_BASE,
    RUN_DELTA,
} RunKind;

enum {
    SHORTEST_REPEAT = 3,
    SHORT_REPEAT_STEP = 12,
    NARROW_BITS = 16, // four such values lie within one word
    NARROW_STEP = 16,
    MAX_PATCHES = 32,
};

static const uint8_t widths[32] = {1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                                   17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64};

// Undoes zigzag if `sign` is 1, and does nothing if it is 0. Also takes vectors.
#define UNFOLD(value, sign) (((value) >> (sign)) ^ (0 - ((value) & (sign))))

static ALWAYS_INLINE uint64_t load_big_endian(const uint8_t *bytes) {
    return __builtin_bswap64(load_u64(bytes));
}

// ---- Bits packed from the top of each byte down, at one of `widths`

typedef void (*Unpack)(const uint8_t *packed, size_t width, size_t count, uint64_t sign,
                       uint64_t *values);

static ALWAYS_INLINE void unpack_portable(const uint8_t *packed, size_t width, size_t count,
                                          uint64_t sign, uint64_t *values) {
    for (size_t i = 0, bit = 0; i < count; i++, bit += width) {
        uint64_t value = load_big_endian(packed + bit / 8) << bit % 8 >> (64 - width);
        values[i] = UNFOLD(value, sign);
    }
}

#if CPU_X86
typedef uint64_t Words __attribute__((vector_size(32), aligned(8)));

TARGET_AVX2 static ALWAYS_INLINE void unpack_narrow(const uint8_t *packed, size_t width,
                                                    size_t count, uint64_t sign, uint64_t *values) {
    const __m256i reverse = _mm256_set1_epi64x(0x0001020304050607);
    Words even =
        (Words)_mm256_mul_epu32(_mm256_setr_epi64x(0, 1, 2, 3), _mm256_set1_epi64x((int64_t)width));
    Words odd = even + width % 2 * 4;
    Words drop = (Words){0} + (64 - width);
    Words signs = (Words){0} + sign;
    for (size_t done = 0; done < count; done += NARROW_STEP, packed += 2 * width) {
        for (size_t i = 0; i < NARROW_STEP / 4; i++) {
            __m256i word = _mm256_set1_epi64x((int64_t)load_u64(packed + i * width / 2));
            Words four = (Words)_mm256_shuffle_epi8(word, reverse) << (i % 2 ? odd : even) >> drop;
            *(Words *)(values + done + 4 * i) = UNFOLD(four, signs);
        }
    }
}

TARGET_AVX2 static void unpack_bytes(const uint8_t *packed, size_t size, size_t count,
                                     uint64_t sign, uint64_t *values) {
    uint64_t next = size * 0x0101010101010101;
    __m256i reverse = (__m256i)((Words){0, next, 0, next} + 0x0001020304050607);
    Words drop = (Words){0} + (64 - 8 * size);
    Words signs = (Words){0} + sign;
    for (size_t done = 0; done < count; done += 4, packed += 4 * size) {
        __m256i pairs =
            _mm256_loadu2_m128i((const __m128i *)(packed + 2 * size), (const __m128i *)packed);
        Words four = (Words)_mm256_shuffle_epi8(pairs, reverse) >> drop;
        *(Words *)(values + done) = UNFOLD(four, signs);
    }
}

TARGET_AVX2 static ALWAYS_INLINE void unpack_avx2(const uint8_t *packed, size_t width, size_t count,
                                                  uint64_t sign, uint64_t *values) {
    if (width <= NARROW_BITS) {
        unpack_narrow(packed, width, count, sign, values);
    } else if (width % 8 == 0) {
        unpack_bytes(packed, width / 8, count, sign, values);
    } else {
        unpack_portable(packed, width, count, sign, values);
    }
}
#endif

static ALWAYS_INLINE bool take_packed(Runs *runs, Unpack unpack, size_t width, size_t count,
                                      uint64_t sign, uint64_t *values) {
    const uint8_t *packed = runs->at;
    ptrdiff_t size = (ptrdiff_t)(width * count + 7) / 8;
    if (UNLIKELY(size > runs->end - packed)) {
        return false;
    }
    runs->at += size;
    unpack(packed, width, count, sign, values);
    return true;
}

static ALWAYS_INLINE void fill_sequence(uint64_t value, uint64_t step, size_t count,
                                        uint64_t *values) {
    for (size_t i = 0; i < count; i++, value += step) {
        values[i] = value;
    }
}

// ---- Version 2

// The values are offsets from a base. The high bits of a few large ones follow as patches.
static ALWAYS_INLINE bool take_patched(Runs *runs, Unpack unpack, size_t width, size_t count,
                                       uint64_t *values) {
    const uint8_t *header = runs->at;
    size_t base_size = (header[0] >> 5) + 1U;
    size_t patch_width = widths[header[0] & 31];
    size_t entry_width = patch_width + (header[1] >> 5) + 1;
    size_t patch_count = header[1] & 31;
    uint64_t base = load_big_endian(header + 2);
    uint64_t magnitude = (base & INT64_MAX) >> (64 - 8 * base_size);
    base = base >> 63 ? 0 - magnitude : magnitude;
    runs->at += 2 + base_size;
    if (entry_width > 64 || width == 64) {
        return false;
    }
    const uint8_t *rounded = &widths[MIN(entry_width, 24) - 1];
    while (*rounded < entry_width) {
        rounded++;
    }
    uint64_t patches[MAX_PATCHES];
    if (!take_packed(runs, unpack, width, count, 0, values) ||
        !take_packed(runs, unpack_portable, *rounded, patch_count, 0, patches)) {
        return false;
    }
    for (size_t i = 0, place = 0; i < patch_count; i++) {
        place += patches[i] >> patch_width;
        if (place >= count) {
            return false;
        }
        values[place] |= (patches[i] & (((uint64_t)1 << patch_width) - 1)) << width;
    }
    for (size_t i = 0; i < count; i++) {
        values[i] += base;
    }
    return true;
}

// A width of 0 means a fixed step. Otherwise every step has the sign of the first.
static ALWAYS_INLINE bool take_deltas(Runs *runs, Unpack unpack, size_t width, size_t count,
                                      uint64_t *values) {
    uint64_t value;
    uint64_t step;
    if (!varint_read(&runs->at, runs->end, &value) || !varint_read(&runs->at, runs->end, &step)) {
        return false;
    }
    value = UNFOLD(value, (uint64_t)runs->is_signed);
    uint64_t falling = 0 - (step & 1);
    step = UNFOLD(step, 1);
    if (width == 0) {
        fill_sequence(value, step, count, values);
        return true;
    }
    if (count < 2 || !take_packed(runs, unpack, width, count - 2, 0, values + 2)) {
        return false;
    }
    values[0] = value;
    values[1] = value += step;
    for (size_t i = 2; i < count; i++) {
        values[i] = value += (values[i] ^ falling) - falling;
    }
    return true;
}

// Returns the run's length, or 0.
static ALWAYS_INLINE size_t take_run(Runs *runs, Unpack unpack, uint64_t *values) {
    uint8_t header = *runs->at;
    uint64_t sign = runs->is_signed;
    RunKind kind = header >> 6;
    if (kind == RUN_SHORT_REPEAT) {
        size_t size = (header >> 3) + 1U;
        uint64_t value = load_big_endian(runs->at + 1) >> (64 - 8 * size);
        fill_sequence(UNFOLD(value, sign), 0, SHORT_REPEAT_STEP, values);
        runs->at += 1 + size;
        return runs->at <= runs->end ? (header & 7U) + SHORTEST_REPEAT : 0;
    }
    size_t code = header >> 1 & 31;
    size_t count = ((header & 1U) << 8 | runs->at[1]) + 1;
    runs->at += 2;
    bool intact = kind == RUN_DIRECT ? take_packed(runs, unpack, widths[code], count, sign, values)
                  : kind == RUN_DELTA
                      ? take_deltas(runs, unpack, code ? widths[code] : 0, count, values)
                      : take_patched(runs, unpack, widths[code], count, values);
    return intact ? count : 0;
}

static ALWAYS_INLINE bool expand_v2(Runs *given, Unpack unpack, size_t wanted, int64_t *values,
                                    size_t *count) {
    Runs runs = *given; // a copy can live in registers
    size_t done = *count;
    while (done < wanted && runs.at <= runs.last_start) {
        size_t length = take_run(&runs, unpack, (uint64_t *)values + done);
        if (UNLIKELY(!length)) {
            return false;
        }
        done += length;
    }
    given->at = runs.at;
    *count = done;
    return true;
}

#if CPU_X86
TARGET_AVX2 static bool expand_v2_avx2(Runs *runs, size_t wanted, int64_t *values, size_t *count) {
    return expand_v2(runs, unpack_avx2, wanted, values, count);
}
#endif

bool runs_expand_v2(Runs *runs, size_t wanted, int64_t *values, size_t *count) {
#if CPU_X86
    if (cpu_has_avx2()) {
        return expand_v2_avx2(runs, wanted, values, count);
    }
#endif
    return expand_v2(runs, unpack_portable, wanted, values, count);
}

// ---- Version 1

bool runs_expand_v1(Runs *runs, size_t wanted, int64_t *values, size_t *count) {
    const uint8_t *at = runs->at;
    const uint8_t *end = runs->end;
    uint64_t sign = runs->is_signed;
    while (*count < wanted && at <= runs->last_start) {
        uint64_t *out = (uint64_t *)values + *count;
        uint8_t header = *at++;
        bool is_sequence = header < 0x80;
        size_t length = is_sequence ? (size_t)header + SHORTEST_REPEAT : 256U - header;
        uint64_t step = is_sequence ? (uint64_t)(int8_t)*at++ : 0;
        for (size_t i = 0; i < (is_sequence ? 1 : length); i++) {
            uint64_t value;
            if (!varint_read(&at, end, &value)) {
                return false;
            }
            out[i] = UNFOLD(value, sign);
        }
        if (is_sequence) {
            fill_sequence(out[0], step, length, out);
        }
        *count += length;
    }
    runs->at = at;
    return true;
}
