// Finding bytes many at a time. Bit i of a mask stands for byte i.
//
// A scanner is written once, as an ALWAYS_INLINE function that passes a constant `avx2` down to
// these, and is instantiated by one plain function and one SCANNER_AVX2 function.
#pragma once

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>
#endif

#define SCANNER_AVX2 TARGET_AVX2 __attribute__((flatten))

enum { CHUNK_BYTES = 64, HALF_CHUNK_BYTES = 32 };

#define EVERY_BYTE(byte) (0x0101010101010101U * (uint8_t)(byte))

// The position of the lowest bit, or 64.
static inline unsigned first_bit(uint64_t mask) {
    return mask ? (unsigned)__builtin_ctzll(mask) : 64;
}

static inline unsigned count_bits(uint64_t mask) {
    return (unsigned)__builtin_popcountll(mask);
}

static inline uint64_t low_bits(size_t count) {
    return count >= 64 ? UINT64_MAX : ((uint64_t)1 << count) - 1;
}

// 0x80 in each byte of the word that is less than `limit`, which is at most 0x80.
static inline uint64_t word_bytes_below(uint64_t word, uint8_t limit) {
    return ~(((word & EVERY_BYTE(0x7F)) + EVERY_BYTE(0x80 - limit)) | word) & EVERY_BYTE(0x80);
}

static ALWAYS_INLINE uint32_t half_mask_portable(const char *bytes, char first, uint8_t count) {
    uint32_t mask = 0;
    for (size_t i = 0; i < HALF_CHUNK_BYTES; i += 8) {
        uint64_t flags = word_bytes_below(load_u64(bytes + i) ^ EVERY_BYTE(first), count);
        mask |= (uint32_t)((flags * 0x0002040810204081U) >> 56) << i;
    }
    return mask;
}

#if CPU_X86
TARGET_AVX2 static inline uint32_t half_mask_avx2(const char *bytes, char first, uint8_t count) {
    __m256i chunk = _mm256_loadu_si256((const __m256i *)bytes);
    __m256i found;
    if (count == 1) {
        found = _mm256_cmpeq_epi8(chunk, _mm256_set1_epi8(first));
    } else {
        // Moves the range to the bottom of the signed bytes.
        __m256i moved = _mm256_add_epi8(chunk, _mm256_set1_epi8((char)(0x80 - first)));
        found = _mm256_cmpgt_epi8(_mm256_set1_epi8((char)(0x80 + count)), moved);
    }
    return (uint32_t)_mm256_movemask_epi8(found);
}

TARGET_AVX2 static inline uint32_t half_string_stops_avx2(const char *bytes) {
    __m256i chunk = _mm256_loadu_si256((const __m256i *)bytes);
    // Flipping one bit puts the quote right after the control characters.
    __m256i flipped = _mm256_xor_si256(chunk, _mm256_set1_epi8((char)(0x80 | ('"' ^ ' '))));
    __m256i low = _mm256_cmpgt_epi8(_mm256_set1_epi8((char)(0x80 + ' ' + 1)), flipped);
    __m256i backslashes = _mm256_cmpeq_epi8(chunk, _mm256_set1_epi8('\\'));
    return (uint32_t)_mm256_movemask_epi8(_mm256_or_si256(low, backslashes));
}

TARGET_AVX2 static inline bool half_same_avx2(const char *a, const char *b, uint32_t mask) {
    __m256i same = _mm256_cmpeq_epi8(_mm256_loadu_si256((const __m256i *)a),
                                     _mm256_loadu_si256((const __m256i *)b));
    return (mask & ~(uint32_t)_mm256_movemask_epi8(same)) == 0;
}

TARGET_AVX2 static inline unsigned trailing_zeros_avx2(uint64_t mask) {
    return (unsigned)_tzcnt_u64(mask);
}

TARGET_AVX2 static inline uint64_t prefix_parity_avx2(uint64_t mask) {
    __m128i product = _mm_clmulepi64_si128(_mm_cvtsi64_si128((int64_t)mask), _mm_set1_epi8(-1), 0);
    return (uint64_t)_mm_cvtsi128_si64(product);
}
#endif

// Which of 32 bytes are among the `count` values from `first` on. `first` must be a multiple of a
// power of two that is at least `count`.
static ALWAYS_INLINE uint32_t half_mask(const char *bytes, char first, uint8_t count,
                                        UNUSED bool avx2) {
#if CPU_X86
    if (avx2) {
        return half_mask_avx2(bytes, first, count);
    }
#endif
    return half_mask_portable(bytes, first, count);
}

// The same for 64 bytes.
static ALWAYS_INLINE uint64_t chunk_range_mask(const char *bytes, char first, uint8_t count,
                                               bool avx2) {
    return half_mask(bytes, first, count, avx2) |
           (uint64_t)half_mask(bytes + HALF_CHUNK_BYTES, first, count, avx2) << HALF_CHUNK_BYTES;
}

static ALWAYS_INLINE uint64_t chunk_mask(const char *bytes, char byte, bool avx2) {
    return chunk_range_mask(bytes, byte, 1, avx2);
}

// Quotes, backslashes and control characters.
static ALWAYS_INLINE uint64_t chunk_string_stops(const char *bytes, UNUSED bool avx2) {
#if CPU_X86
    if (avx2) {
        return half_string_stops_avx2(bytes) |
               (uint64_t)half_string_stops_avx2(bytes + HALF_CHUNK_BYTES) << HALF_CHUNK_BYTES;
    }
#endif
    return chunk_mask(bytes, '"', false) | chunk_mask(bytes, '\\', false) |
           chunk_range_mask(bytes, 0, ' ', false);
}

// Whether two texts agree in the first of 32 bytes: those of `mask`.
static ALWAYS_INLINE bool half_same(const char *a, const char *b, uint32_t mask, UNUSED bool avx2) {
#if CPU_X86
    if (avx2) {
        return half_same_avx2(a, b, mask);
    }
#endif
    return __builtin_memcmp(a, b, first_bit(~(uint64_t)mask)) == 0;
}

// first_bit(), where it must be one instruction.
static ALWAYS_INLINE unsigned trailing_zeros(uint64_t mask, UNUSED bool avx2) {
#if CPU_X86
    if (avx2) {
        return trailing_zeros_avx2(mask);
    }
#endif
    return first_bit(mask);
}

// Bit i is the parity of bits 0 to i. Of a mask of quotes, that is the bytes from each opening
// quote up to its closing one.
static ALWAYS_INLINE uint64_t prefix_parity(uint64_t mask, UNUSED bool avx2) {
#if CPU_X86
    if (avx2) {
        return prefix_parity_avx2(mask);
    }
#endif
    for (unsigned shift = 1; shift < 64; shift *= 2) {
        mask ^= mask << shift;
    }
    return mask;
}

// All ones if the last bit is set, to carry a state into the next chunk.
static inline uint64_t spread_last_bit(uint64_t mask) {
    return 0 - (mask >> 63);
}
