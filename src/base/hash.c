#include "base/hash.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

enum { SHORT = 64 };

// Multiplies the salted halves of each word. The word is added too, as a product may be zero.
TARGET_AVX2 static inline __m256i mix_block(const char *bytes, const char *mask, __m256i salt) {
    __m256i words =
        _mm256_loadu_si256((const __m256i *)bytes) & _mm256_loadu_si256((const __m256i *)mask);
    __m256i salted = words ^ salt;
    return _mm256_add_epi64(_mm256_mul_epu32(salted, _mm256_srli_epi64(salted, 32)), words);
}

// Mixed lengths make branches unpredictable, so a short string takes none: it is read whole, with
// the bytes past its end masked off.
TARGET_AVX2 static void hash_strings_avx2(const Str *strings, size_t count, uint64_t *hashes) {
    static const int64_t masks[2 * SHORT / 8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    static const uint64_t salts[SHORT / 8] = {
        0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3, 0x589965CC75374CC3,
        0xC2B2AE3D27D4EB4F, 0x85EBCA77C2B2AE63, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB};
    __m256i first_salt = _mm256_loadu_si256((const __m256i *)salts);
    __m256i second_salt = _mm256_loadu_si256((const __m256i *)salts + 1);
    for (size_t i = 0; i < count; i++) {
        Str text = strings[i];
        if (text.length > SHORT) {
            hashes[i] = hash_str(text);
            continue;
        }
        const char *mask = (const char *)masks + SHORT - text.length;
        __m256i four = _mm256_add_epi64(mix_block(text.data, mask, first_salt),
                                        mix_block(text.data + 32, mask + 32, second_salt));
        __m128i two =
            _mm_add_epi64(_mm256_castsi256_si128(four), _mm256_extracti128_si256(four, 1));
        hashes[i] =
            hash_fold((uint64_t)two[0] + text.length, (uint64_t)two[1]) * 0xD6E8FEB86659FD93;
    }
}
#endif

void hash_strings(const Str *strings, size_t count, uint64_t *hashes) {
#if CPU_X86
    if (cpu_has_avx2()) {
        hash_strings_avx2(strings, count, hashes);
        return;
    }
#endif
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_str(strings[i]);
    }
}
