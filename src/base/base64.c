// Base64 and hexadecimal coding.
#include "base/base64.h"

#include "base/cpu.h"
#include "base/table.h"

#if CPU_X86
#include <immintrin.h>
#endif

static const char ALPHABET[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#define SEXTET(c)                                \
    ((c) >= 'A' && (c) <= 'Z'   ? (c) - 'A'      \
     : (c) >= 'a' && (c) <= 'z' ? (c) - 'a' + 26 \
     : (c) >= '0' && (c) <= '9' ? (c) - '0' + 52 \
     : (c) == '+'               ? 62             \
     : (c) == '/'               ? 63             \
                                : -1)

// What each character stands for, or -1.
static const int16_t SEXTETS[256] = {TABLE_OF_128(SEXTET, 0), TABLE_OF_128(SEXTET, 128)};

static inline void encode_group(uint32_t group, char *text) {
    text[0] = ALPHABET[group >> 18];
    text[1] = ALPHABET[group >> 12 & 63];
    text[2] = ALPHABET[group >> 6 & 63];
    text[3] = ALPHABET[group & 63];
}

#if CPU_X86
TARGET_AVX2 static inline __m256i where_above(__m256i bytes, char bound, char amount) {
    return _mm256_cmpgt_epi8(bytes, _mm256_set1_epi8(bound)) & _mm256_set1_epi8(amount);
}

// Encodes eight groups at a time, the last eight overlapping the others. Returns the bytes taken.
TARGET_AVX2 static size_t encode_avx2(Str bytes, char *text) {
    // Each half takes 12 bytes; the upper one ends its load with them, to read nothing beyond.
    const __m256i spread = _mm256_setr_epi8(2, 1, 0, -1, 5, 4, 3, -1, 8, 7, 6, -1, 11, 10, 9, -1, 6,
                                            5, 4, -1, 9, 8, 7, -1, 12, 11, 10, -1, 15, 14, 13, -1);
    size_t whole = bytes.length / 3 * 3;
    for (size_t next = 0; next < whole; next += 24) {
        size_t at = MIN(next, whole - 24);
        __m256i groups =
            _mm256_shuffle_epi8(_mm256_loadu2_m128i((const __m128i *)(bytes.data + at + 8),
                                                    (const __m128i *)(bytes.data + at)),
                                spread);
        __m256i sextets = _mm256_srli_epi32(groups, 18) |
                          (_mm256_srli_epi32(groups, 4) & _mm256_set1_epi32(0x3F00)) |
                          (_mm256_slli_epi32(groups, 10) & _mm256_set1_epi32(0x3F0000)) |
                          (_mm256_slli_epi32(groups, 24) & _mm256_set1_epi32(0x3F000000));
        __m256i letters = _mm256_add_epi8(sextets, _mm256_set1_epi8('A'));
        letters = _mm256_add_epi8(letters, where_above(sextets, 25, 'a' - 'Z' - 1));
        letters = _mm256_add_epi8(letters, where_above(sextets, 51, '0' - 'z' - 1));
        letters = _mm256_add_epi8(letters, where_above(sextets, 61, '+' - '9' - 1));
        letters = _mm256_add_epi8(letters, where_above(sextets, 62, '/' - '+' - 1));
        _mm256_storeu_si256((__m256i *)(text + at / 3 * 4), letters);
    }
    return whole;
}
#endif

size_t base64_encode(Str bytes, char *text) {
    size_t done = 0;
#if CPU_X86
    done = cpu_has_avx2() && bytes.length >= 24 ? encode_avx2(bytes, text) : 0;
#endif
    const uint8_t *in = (const uint8_t *)bytes.data + done;
    size_t left = bytes.length - done;
    text += done / 3 * 4;
    for (; left >= 3; left -= 3, in += 3, text += 4) {
        encode_group((uint32_t)(in[0] << 16 | in[1] << 8 | in[2]), text);
    }
    if (left) {
        encode_group((uint32_t)(in[0] << 16 | (left == 2 ? in[1] << 8 : 0)), text);
        text[3] = text[left + 1] = '=';
    }
    return base64_encoded_length(bytes.length);
}

// Negative if a character is not in the alphabet.
static inline int32_t decode_group(const uint8_t *text) {
    return SEXTETS[text[0]] * (1 << 18) | SEXTETS[text[1]] * (1 << 12) |
           SEXTETS[text[2]] * (1 << 6) | SEXTETS[text[3]];
}

bool base64_decode(Str text, char *bytes, size_t *length) {
    const uint8_t *in = (const uint8_t *)text.data;
    size_t left = text.length;
    if (left % 4 == 0) {
        left -= str_ends_with(text, STR("==")) ? 2 : str_ends_with(text, STR("="));
    }
    char *out = bytes;
    int32_t seen = 0;
    for (; left >= 4; left -= 4, in += 4, out += 3) {
        int32_t group = decode_group(in);
        seen |= group;
        out[0] = (char)(group >> 16);
        out[1] = (char)(group >> 8);
        out[2] = (char)group;
    }
    if (left > 1) {
        int32_t group = decode_group((uint8_t[]){in[0], in[1], left == 3 ? in[2] : 'A', 'A'});
        seen |= group;
        out[0] = (char)(group >> 16);
        out[1] = (char)(group >> 8);
        out += left - 1;
    }
    *length = (size_t)(out - bytes);
    return seen >= 0 && left != 1;
}

static inline char hex_digit(uint8_t nibble) {
    return (char)(nibble + (nibble < 10 ? '0' : 'a' - 10));
}

VECTORIZED(void, write_hex, (const uint8_t *bytes, size_t count, char *restrict text),
           (bytes, count, text)) {
    for (size_t i = 0; i < count; i++) {
        text[2 * i] = hex_digit(bytes[i] >> 4);
        text[2 * i + 1] = hex_digit(bytes[i] & 15);
    }
}

void hex_encode(Str bytes, char *text) {
    write_hex((const uint8_t *)bytes.data, bytes.length, text);
}

size_t percent_decode(Str text, char plus, char *bytes) {
    size_t length = 0;
    for (size_t i = 0; i < text.length; i++) {
        bool has_digits = text.data[i] == '%' && i + 2 < text.length;
        int32_t escaped = has_digits ? hex_value(str_slice(text, i + 1, i + 3)) : -1;
        bytes[length++] = (char)(escaped >= 0          ? escaped
                                 : text.data[i] == '+' ? plus
                                                       : text.data[i]);
        i += escaped >= 0 ? 2 : 0;
    }
    return length;
}
