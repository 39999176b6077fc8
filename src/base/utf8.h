// UTF-8. Everything here takes any bytes, valid or not, and reads nothing outside them.
#pragma once

#include "base/buffer.h"

enum { UTF8_MAX_BYTES = 4, UNICODE_REPLACEMENT = 0xFFFD, UNICODE_MAX = 0x10FFFF };

#define UTF8_HIGH_BITS 0x8080808080808080

static inline bool utf8_is_continuation(char byte) {
    return (byte & 0xC0) == 0x80;
}

static inline bool unicode_is_surrogate(uint32_t code) {
    return code >= 0xD800 && code <= 0xDFFF;
}

static inline uint32_t unicode_from_surrogates(uint32_t high, uint32_t low) {
    return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
}

bool utf8_is_ascii(Str text);
bool utf8_is_valid(Str text);

// The length of the longest valid beginning, which is where the first bad byte lies.
size_t utf8_valid_prefix(Str text);

// Code points. A stray continuation byte counts as part of what precedes it, here and in the two
// functions below.
size_t utf8_count(Str text);

// The offset `count` code points after, or before, `offset`; or the end that comes first.
size_t utf8_forward(Str text, size_t offset, size_t count);
size_t utf8_backward(Str text, size_t offset, size_t count);

// The longest beginning of at most `most` bytes that does not end inside a code point.
static inline Str utf8_truncate(Str text, size_t most) {
    return text.length <= most ? text : str_slice(text, 0, utf8_backward(text, most + 1, 1));
}

// The length of the valid sequence that begins a text that is not empty; 0 if there is none.
size_t utf8_decode(Str text, uint32_t *code);

// Reads the code point at `*offset` and moves past it. A bad byte reads as UNICODE_REPLACEMENT.
static inline uint32_t utf8_next(Str text, size_t *offset) {
    uint32_t code = (uint8_t)text.data[*offset];
    size_t length = code < 0x80 ? 1 : utf8_decode(str_slice(text, *offset, text.length), &code);
    *offset += length ? length : 1;
    return length ? code : UNICODE_REPLACEMENT;
}

// Writes at most UTF8_MAX_BYTES and returns how many. Surrogates and numbers past UNICODE_MAX are
// written as UNICODE_REPLACEMENT.
size_t utf8_encode(uint32_t code, char *bytes);
