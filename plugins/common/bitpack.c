// Bit-unpacking, portable and with AVX2.
#include "common/bitpack.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

enum {
    WIDEST_IN_FOUR_BYTES = 25, // wherever in a byte it starts
    WIDEST_IN_LONG_STEPS = 12, // for which a step's loads stay within the padding
};

// Each half of the register loads four values; a shuffle gives every lane the four bytes that hold
// its value, and a shift lines it up.
typedef struct {
    __m256i bytes;
    __m256i shifts;
    __m256i mask;
} Lanes;

TARGET_AVX2 static ALWAYS_INLINE void unpack_in_steps(const uint8_t *packed, size_t width,
                                                      size_t count, uint32_t *values, size_t step,
                                                      Lanes lanes) {
    for (size_t done = 0; done < count; done += step) {
        for (size_t i = 0; i < step; i += BITPACK_GROUP, packed += width) {
            __m256i group =
                _mm256_loadu2_m128i((const __m128i *)(packed + width / 2), (const __m128i *)packed);
            group = _mm256_srlv_epi32(_mm256_shuffle_epi8(group, lanes.bytes), lanes.shifts);
            _mm256_storeu_si256((__m256i *)(values + done + i), group & lanes.mask);
        }
    }
}

TARGET_AVX2 static void unpack32_avx2(const uint8_t *packed, unsigned width, size_t count,
                                      uint32_t *values) {
    int lead = (int)width % 2 * 4;
    __m256i bits = _mm256_add_epi32(_mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3),
                                                       _mm256_set1_epi32((int)width)),
                                    _mm256_setr_epi32(0, 0, 0, 0, lead, lead, lead, lead));
    __m256i bytes = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(bits, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(bits, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1);
    // Short runs of random lengths are common; long steps spare them a mispredicted exit.
    if (width <= WIDEST_IN_LONG_STEPS) {
        unpack_in_steps(packed, width, count, values, BITPACK_SLACK, (Lanes){bytes, shifts, mask});
    } else {
        unpack_in_steps(packed, width, count, values, BITPACK_GROUP, (Lanes){bytes, shifts, mask});
    }
}
#endif

void bitpack_unpack32(const uint8_t *packed, unsigned width, size_t count, uint32_t *values) {
#if CPU_X86
    if (cpu_has_avx2() && width <= WIDEST_IN_FOUR_BYTES) {
        unpack32_avx2(packed, width, count, values);
        return;
    }
#endif
    for (size_t i = 0; i < count; i += BITPACK_GROUP, packed += width) {
        for (size_t j = 0; j < BITPACK_GROUP; j++) {
            values[i + j] = bitpack_get(packed, width, j);
        }
    }
}

void bitpack_unpack64(const uint8_t *packed, unsigned width, size_t count, uint64_t *values) {
    uint64_t mask = width ? UINT64_MAX >> (64 - width) : 0;
    for (size_t i = 0, bit = 0; i < count; i++, bit += width) {
        const uint8_t *bytes = packed + bit / 8;
        uint64_t ninth = (uint64_t)bytes[8] << 1 << (63 - bit % 8);
        values[i] = (load_u64(bytes) >> bit % 8 | ninth) & mask;
    }
}
