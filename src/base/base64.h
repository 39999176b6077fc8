// Bytes as text: base64 with the standard alphabet (RFC 4648), hexadecimal and percent-encoding.
#pragma once

#include "base/str.h"

static inline size_t base64_encoded_length(size_t bytes) {
    return (bytes + 2) / 3 * 4;
}

// Writes base64_encoded_length() characters, padded with '=', and returns that length.
size_t base64_encode(Str bytes, char *text);

// Writes at most `text.length` bytes. Padding may be absent; false on anything else that is wrong.
bool base64_decode(Str text, char *bytes, size_t *length);

// Writes two lower-case digits a byte.
void hex_encode(Str bytes, char *text);

// 0 to 15, or -1 for any other character.
static inline int hex_digit_value(char digit) {
    unsigned letter = (unsigned)(digit | 0x20) - 'a';
    return digit >= '0' && digit <= '9' ? digit - '0' : letter < 6 ? (int)letter + 10 : -1;
}

// The number that up to seven hexadecimal digits spell; negative if one is something else.
static inline int32_t hex_value(Str digits) {
    int32_t value = 0;
    for (size_t i = 0; i < digits.length; i++) {
        value = value * 16 | hex_digit_value(digits.data[i]);
    }
    return value;
}

// Resolves each %XX, and leaves any other % as it is. A `+` becomes `plus`. Writes at most
// `text.length` bytes, and returns how many.
size_t percent_decode(Str text, char plus, char *bytes);
