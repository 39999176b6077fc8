// Numbers to and from text, in no locale.
#pragma once

#include "base/str.h"

enum {
    NUMBER_TEXT_MAX = 32
};

// Each writes at most NUMBER_TEXT_MAX bytes, with no NUL, and returns the length.
size_t format_int64(int64_t value, char *text);
size_t format_uint64(uint64_t value, char *text);
// The shortest text that reads back the same, as Elasticsearch spells it: 1.0, 1.5E10, NaN.
size_t format_double(double value, char *text);

// Each takes the whole text, with an optional sign, and is false when it is malformed or out of
// range.
bool parse_int64(Str text, int64_t *value);
bool parse_uint64(Str text, uint64_t *value);
// Decimal or scientific notation, correctly rounded. Not "NaN" or "Infinity".
bool parse_double(Str text, double *value);
