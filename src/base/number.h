// Numbers to and from text, in no locale.
#pragma once

#include "base/str.h"

enum { NUMBER_TEXT_MAX = 32 };

// "00" to "99".
extern const char digit_pairs[201];
extern const uint64_t powers_of_ten[20];

static inline bool is_digit(char c) {
    return (unsigned)(c - '0') < 10;
}

// The top bit of each of eight bytes that is no digit. After a byte that is not ASCII, there may be
// one too many.
static inline uint64_t flag_non_digits(uint64_t bytes) {
    bytes ^= 0x3030303030303030;
    return ((bytes + 0x7676767676767676) | bytes) & 0x8080808080808080;
}

static inline void format_two_digits(unsigned value, char *text) {
    memcpy(text, digit_pairs + (size_t)value * 2, 2);
}

// Each writes at most NUMBER_TEXT_MAX bytes, with no NUL, and returns the length.
size_t format_int64(int64_t value, char *text);
size_t format_uint64(uint64_t value, char *text);
// With leading zeros up to `width` digits, which is at most 20.
size_t format_padded(uint64_t value, size_t width, char *text);
// The shortest text that reads back the same, as Elasticsearch spells it: 1.0, 1.5E10, NaN.
size_t format_double(double value, char *text);

// Each takes the whole text, with an optional sign, and is false when it is malformed or out of
// range.
bool parse_int64(Str text, int64_t *value);
bool parse_uint64(Str text, uint64_t *value);
// Decimal or scientific notation, correctly rounded. Not "NaN" or "Infinity".
bool parse_double(Str text, double *value);

// To the nearest whole number, and a half towards positive infinity, as casts round.
static inline double round_half_up(double value) {
    double below = __builtin_floor(value);
    return below + (value - below >= 0.5 ? 1.0 : 0.0);
}
