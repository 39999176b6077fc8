#include "base/hash.h"

#include "base/cpu.h"

#if CPU_X86
#include <immintrin.h>

enum { SHORT = 64 };

static const uint64_t salts[2 * SHORT / 8] = {
    0xA0761D6478BD642F, 0xE7037ED1A0B428DB, 0x8EBC6AF09C88C6E3, 0x589965CC75374CC3,
    0xC2B2AE3D27D4EB4F, 0x85EBCA77C2B2AE63, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB,
    0xD1342543DE82EF95, 0xAF251AF3B0F025B5, 0xB564EF22EC7AECE5, 0xF1357AEA2E62A9C5,
    0xC6A4A7935BD1E995, 0x9FB21C651E98DF25, 0xDA942042E4DD58B5, 0xE9846AF9B1A615D3};

TARGET_AVX2 static inline __m256i load_block(const void *bytes, size_t block) {
    return _mm256_loadu_si256((const __m256i *)bytes + block);
}

// Multiplies the salted halves of each word. The word is mixed in too, as a product may be zero.
TARGET_AVX2 static inline __m256i mix_block(__m256i words, size_t block) {
    __m256i salted = words ^ load_block(salts, block);
    return _mm256_mul_epu32(salted, _mm256_srli_epi64(salted, 32)) ^ words;
}

TARGET_AVX2 static inline __m256i mix_pair(__m256i first, __m256i second, size_t block) {
    return _mm256_add_epi64(mix_block(first, block), mix_block(second, block + 1));
}

// Mixed lengths make branches unpredictable, so there are only two sizes below the general case. A
// short string is read whole, with the bytes past its end masked off; one up to twice as long, from
// both its ends.
TARGET_AVX2 static void hash_strings_avx2(const Str *strings, size_t count, uint64_t *hashes) {
    static const int64_t masks[2 * SHORT / 8] = {-1, -1, -1, -1, -1, -1, -1, -1};
    for (size_t i = 0; i < count; i++) {
        Str text = strings[i];
        __m256i first = load_block(text.data, 0);
        __m256i second = load_block(text.data, 1);
        __m256i four;
        if (text.length <= SHORT) {
            const char *mask = (const char *)masks + SHORT - text.length;
            four = mix_pair(first & load_block(mask, 0), second & load_block(mask, 1), 0);
        } else if (text.length <= 2 * (size_t)SHORT) {
            const char *tail = text.data + text.length - SHORT;
            four = _mm256_add_epi64(mix_pair(first, second, 0),
                                    mix_pair(load_block(tail, 0), load_block(tail, 1), 2));
        } else {
            hashes[i] = hash_str(text);
            continue;
        }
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
