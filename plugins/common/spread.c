// Spreads dense values over rows, without a branch for each.
#include "common/spread.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

// Fills a register of rows at a time, and returns how many rows that covered. A multiplication
// sums up, for each row, the values that come before it.
TARGET_AVX2 static size_t spread_avx2(const char **dense, size_t width, uint32_t filler,
                                      const uint8_t *nulls, size_t rows, char *values) {
    const uint64_t ones = 0x0101010101010101;
    const char *next = *dense;
    size_t step = sizeof(__m256i) / width;
    size_t row = 0;
    for (; row + sizeof ones <= rows; row += step) {
        uint64_t present = load_u64(nulls + row) ^ ones;
        if (width == 8) {
            __m128i flags = _mm_cvtsi32_si128((int)present);
            present = (uint64_t)_mm_cvtsi128_si64(_mm_unpacklo_epi8(flags, flags));
        }
        uint64_t sums = present * ones;
        __m256i sources = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)(sums << 8)));
        __m256i is_null = _mm256_cmpeq_epi32(
            _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)present)), _mm256_setzero_si256());
        __m256i words =
            _mm256_permutevar8x32_epi32(_mm256_loadu_si256((const __m256i *)next), sources);
        _mm256_storeu_si256((__m256i *)(values + row * width),
                            _mm256_blendv_epi8(words, _mm256_set1_epi32((int)filler), is_null));
        next += (sums >> 56) * sizeof(uint32_t);
    }
    *dense = next;
    return row;
}
#endif

// Items of 4 or 8 bytes. Each 4 bytes of a null's slot get `filler`.
static ALWAYS_INLINE void spread_numbers(const char *dense, size_t width, uint32_t filler,
                                         const uint8_t *nulls, size_t rows, char *values) {
    size_t row = 0;
#if CPU_X86
    if (cpu_has_avx2()) {
        row = spread_avx2(&dense, width, filler, nulls, rows, values);
    }
#endif
    for (; row < rows; row++) {
        uint64_t if_null = 0 - (uint64_t)nulls[row];
        uint64_t item = (load_u64(dense) & ~if_null) | (filler * 0x100000001U & if_null);
        memcpy(values + row * width, &item, width);
        dense += width & ~if_null;
    }
}

// A null is an empty string where the previous one ends.
static void spread_strings(const Str *dense, const uint8_t *nulls, size_t rows, Str *values) {
    const char *end = dense->data;
    for (size_t row = 0, next = 0; row < rows; row++) {
        values[row] = nulls[row] ? (Str){end, 0} : dense[next];
        end = values[row].data + values[row].length;
        next += nulls[row] ^ 1;
    }
}

const void *spread_values(Type type, const void *dense, const uint8_t *nulls, uint32_t rows,
                          Arena *arena) {
    void *values = arena_alloc(arena, rows * type_width(type));
    if (!values) {
        return NULL;
    }
    switch (type_width(type)) {
    case 1:
        for (size_t row = 0, next = 0; row < rows; row++) {
            uint8_t present = nulls[row] ^ 1;
            ((uint8_t *)values)[row] = ((const uint8_t *)dense)[next] & present;
            next += present;
        }
        break;
    case 4:
        spread_numbers(dense, 4, 0, nulls, rows, values);
        break;
    case 8:
        spread_numbers(dense, 8, 0, nulls, rows, values);
        break;
    default:
        spread_strings(dense, nulls, rows, values);
    }
    return values;
}

const uint32_t *spread_codes(const uint32_t *dense, uint32_t null_code, const uint8_t *nulls,
                             uint32_t rows, Arena *arena) {
    uint32_t *codes = ARENA_ARRAY(arena, uint32_t, rows);
    if (codes) {
        spread_numbers((const char *)dense, sizeof *codes, null_code, nulls, rows, (char *)codes);
    }
    return codes;
}
