// From masks to row numbers, and from row numbers to values.
#include "base/cpu.h"
#include "data/vector.h"

#if CPU_X86
#include <immintrin.h>

// Writes up to seven numbers past the last. Covers a multiple of 32 rows.
TARGET_AVX2 static uint32_t select_avx2(const uint8_t *mask, uint32_t rows, uint32_t *out) {
    uint32_t count = 0;
    for (uint32_t block = 0; block < rows; block += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(mask + block));
        if (_mm256_testz_si256(bytes, bytes)) {
            continue;
        }
        for (uint32_t row = block; row < block + 32; row += 8) {
            uint64_t flags = load_u64(mask + row);
            uint64_t chosen = _pext_u64(0x0706050403020100, flags * 0xFF);
            __m256i offsets = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128((int64_t)chosen));
            _mm256_storeu_si256((__m256i *)(out + count),
                                _mm256_add_epi32(offsets, _mm256_set1_epi32((int)row)));
            count += (uint32_t)__builtin_popcountll(flags);
        }
    }
    return count;
}
#endif

Status selection_from_mask(const uint8_t *mask, uint32_t rows, Arena *arena, Selection *selection) {
    if (!memchr(mask, 0, rows)) {
        *selection = (Selection){NULL, rows};
        return STATUS_OK;
    }
    uint32_t *out;
    TRY_ALLOC(out = ARENA_ARRAY(arena, uint32_t, (size_t)rows + 8));
    uint32_t row = 0;
    uint32_t count = 0;
#if CPU_X86
    if (cpu_has_avx2()) {
        row = rows / 32 * 32;
        count = select_avx2(mask, row, out);
    }
#endif
    for (; row < rows; row++) {
        out[count] = row;
        count += mask[row];
    }
    *selection = (Selection){out, count};
    return STATUS_OK;
}

Status selection_compose(Selection outer, Selection inner, Arena *arena, Selection *both) {
    if (!outer.rows || !inner.rows) {
        *both = (Selection){outer.rows ? outer.rows : inner.rows, inner.count};
        return STATUS_OK;
    }
    uint32_t *rows;
    TRY_ALLOC(rows = ARENA_ARRAY(arena, uint32_t, inner.count));
    gather(rows, outer.rows, sizeof *rows, inner.rows, inner.count);
    *both = (Selection){rows, inner.count};
    return STATUS_OK;
}

static ALWAYS_INLINE void gather_items(char *restrict out, const char *restrict values,
                                       size_t width, const uint32_t *restrict rows, size_t count) {
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        memcpy(out + i * width, values + rows[i] * width, width);
    }
}

void gather(void *out, const void *values, size_t width, const uint32_t *rows, size_t count) {
    switch (width) {
    case 1:
        gather_items(out, values, 1, rows, count);
        break;
    case 4:
        gather_items(out, values, 4, rows, count);
        break;
    case 8:
        gather_items(out, values, 8, rows, count);
        break;
    default:
        gather_items(out, values, 16, rows, count);
    }
}
