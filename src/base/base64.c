// Base64 and hexadecimal coding.
#include "base/base64.h"

#include "base/table.h"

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

size_t base64_encode(Str bytes, char *text) {
    const uint8_t *in = (const uint8_t *)bytes.data;
    size_t left = bytes.length;
    for (; left >= 3; left -= 3, in += 3, text += 4) {
        encode_group((uint32_t)(in[0] << 16 | in[1] << 8 | in[2]), text);
    }
    if (left) {
        encode_group((uint32_t)(in[0] << 16 | (left == 2 ? in[1] << 8 : 0)), text);
        memset(text + left + 1, '=', 3 - left);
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

void hex_encode(Str bytes, char *text) {
    static const char digits[] = "0123456789abcdef";
    for (size_t i = 0; i < bytes.length; i++) {
        text[2 * i] = digits[(uint8_t)bytes.data[i] >> 4];
        text[2 * i + 1] = digits[bytes.data[i] & 15];
    }
}
