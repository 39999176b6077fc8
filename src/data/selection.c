// From masks to row numbers, and from row numbers to values.
#include "base/cpu.h"
#include "data/vector.h"

#if CPU_X86
#include <immintrin.h>

// Writes up to seven numbers past the last. Covers a multiple of 32 rows.
TARGET_AVX2 static uint32_t select_avx2(const uint8_t *mask, uint32_t rows, uint32_t *out) {
    enum { FEW = 4 };
    uint32_t count = 0;
    for (uint32_t block = 0; block < rows; block += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(mask + block));
        uint32_t bits = (uint32_t)_mm256_movemask_epi8(_mm256_slli_epi64(bytes, 7));
        // Going by the rows so far keeps the choice predictable.
        if (count <= block / 16 && __builtin_popcount(bits) <= FEW) {
            uint32_t *next = out + count;
            count += (uint32_t)__builtin_popcount(bits);
            for (int i = 0; i < FEW; i++, bits = _blsr_u32(bits)) {
                next[i] = block + _tzcnt_u32(bits);
            }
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
    uint32_t row = memchr(mask, 1, rows) ? 0 : rows;
    uint32_t count = 0;
#if CPU_X86
    if (cpu_has_avx2() && row == 0) {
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

#if CPU_X86
// The codes of 32 rows, as bytes.
TARGET_AVX2 static inline __m256i narrow_codes(const uint32_t *codes) {
    const __m256i *eights = (const __m256i *)codes;
    __m256i first = _mm256_packus_epi32(_mm256_loadu_si256(eights), _mm256_loadu_si256(eights + 1));
    __m256i second =
        _mm256_packus_epi32(_mm256_loadu_si256(eights + 2), _mm256_loadu_si256(eights + 3));
    return _mm256_permutevar8x32_epi32(_mm256_packus_epi16(first, second),
                                       _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}

// Each function takes whole vectors of rows from entries in registers, and returns how many.
TARGET_AVX2 static size_t decode_bytes(uint8_t *out, const uint8_t *entries, size_t entry_count,
                                       const uint32_t *codes, size_t count) {
    size_t row = 0;
    for (; row + 32 <= count; row += 32) {
        __m256i positions = narrow_codes(codes + row);
        __m256i bytes = _mm256_setzero_si256();
        for (size_t first = 0; first < entry_count; first += 16) {
            __m256i table =
                _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)(entries + first)));
            // A position outside these sixteen gets its top bit set, which picks zero.
            bytes |=
                _mm256_shuffle_epi8(table, _mm256_adds_epu8(positions, _mm256_set1_epi8(0x70)));
            positions = _mm256_sub_epi8(positions, _mm256_set1_epi8(16));
        }
        _mm256_storeu_si256((__m256i *)(out + row), bytes);
    }
    return row;
}

TARGET_AVX2 static inline __m256 pick_of_16(const float *entries, __m256i codes) {
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(_mm256_loadu_ps(entries), codes),
                            _mm256_permutevar8x32_ps(_mm256_loadu_ps(entries + 8), codes),
                            (__m256)_mm256_slli_epi32(codes, 28));
}

TARGET_AVX2 static size_t decode_dwords(float *out, const float *entries, size_t entry_count,
                                        const uint32_t *codes, size_t count) {
    float held[32] = {0};
    memcpy(held, entries, entry_count * sizeof *held);
    size_t row = 0;
    for (; row + 8 <= count; row += 8) {
        __m256i eight = _mm256_loadu_si256((const __m256i *)(codes + row));
        _mm256_storeu_ps(out + row,
                         _mm256_blendv_ps(pick_of_16(held, eight), pick_of_16(held + 16, eight),
                                          (__m256)_mm256_slli_epi32(eight, 27)));
    }
    return row;
}
#endif

void gather_entries(void *out, const void *entries, UNUSED size_t entry_count, size_t width,
                    const uint32_t *codes, size_t count) {
    size_t done = 0;
#if CPU_X86
    if (cpu_has_avx2() && width == 1 && entry_count <= 128) {
        done = decode_bytes(out, entries, entry_count, codes, count);
    } else if (cpu_has_avx2() && width == 4 && entry_count <= 32) {
        done = decode_dwords(out, entries, entry_count, codes, count);
    }
#endif
    gather((char *)out + done * width, entries, width, codes + done, count - done);
}
