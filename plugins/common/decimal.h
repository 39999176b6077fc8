// Decimals, an integer times ten to the power of minus `scale`, to the nearest double.
#pragma once

#include "base/str.h"

enum {
    DECIMAL_MAX_BYTES = 128 // 307 digits
};

double decimal_to_double(__int128_t unscaled, int scale);

// `unscaled` need not be aligned.
void decimals_from_int64(const void *unscaled, size_t count, int scale, double *values);

// From big-endian two's complement. False when that takes over DECIMAL_MAX_BYTES, padding aside.
MUST_USE bool decimal_from_bytes(Str unscaled, int scale, double *value);
