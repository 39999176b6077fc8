// With AVX2, two table look-ups by nibble test 32 bytes.
#include "base/byte_set.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

TARGET_AVX2 static uint64_t mask_avx2(const ByteSet *set, const char *text, size_t length) {
    __m256i columns = _mm256_broadcastsi128_si256(_mm_loadu_si128((const __m128i *)set->columns));
    __m256i bits = _mm256_set1_epi64x((int64_t)0x8040201008040201);
    uint64_t outside = 0;
    for (size_t half = 0; half < BYTE_SET_BLOCK; half += 32) {
        __m256i bytes = _mm256_loadu_si256((const __m256i *)(text + half));
        __m256i rows = _mm256_srli_epi16(bytes, 4) & _mm256_set1_epi8(7);
        // A byte outside ASCII looks up zero.
        __m256i found = _mm256_shuffle_epi8(columns, bytes) & _mm256_shuffle_epi8(bits, rows);
        outside |= (uint64_t)(uint32_t)_mm256_movemask_epi8(
                       _mm256_cmpeq_epi8(found, _mm256_setzero_si256()))
                   << half;
    }
    return _bzhi_u64(~outside, (unsigned)length);
}
#endif

uint64_t byte_set_mask(const ByteSet *set, Str text, size_t start) {
    size_t length = MIN(text.length - start, BYTE_SET_BLOCK);
#if CPU_X86
    if (cpu_has_avx2()) {
        return mask_avx2(set, text.data + start, length);
    }
#endif
    uint64_t mask = 0;
    for (size_t i = 0; i < length; i++) {
        uint8_t byte = (uint8_t)text.data[start + i];
        mask |= (uint64_t)(set->columns[byte & 15] >> (byte >> 4) & 1) << i;
    }
    return mask;
}
