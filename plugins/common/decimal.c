// Three ways to a correctly rounded quotient, from the quickest to the most general.
#include "common/decimal.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/cpu.h"

// The powers of ten that a double holds exactly.
static const double powers_of_ten[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                       1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                       1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

enum { MOST_FIVES_IN_63_BITS = 27 };

static const int64_t SMALL_LIMIT = (int64_t)1 << 51;

static bool has_exact_power(int scale) {
    return (size_t)scale < COUNT_OF(powers_of_ten);
}

// Spells the number out, with no decimal point for a locale to differ on.
static double by_digits(Str unscaled, int scale) {
    bool negative = unscaled.data[0] & 0x80;
    uint8_t magnitude[DECIMAL_MAX_BYTES] = {0};
    unsigned carry = negative;
    for (size_t i = unscaled.length; i-- > 0; carry >>= 8) {
        carry += (uint8_t)(negative ? ~unscaled.data[i] : unscaled.data[i]);
        magnitude[i] = (uint8_t)carry;
    }
    char text[3 * DECIMAL_MAX_BYTES + 16];
    size_t digits = 3 * unscaled.length;
    for (size_t place = digits; place-- > 0;) {
        unsigned remainder = 0;
        for (size_t i = 0; i < unscaled.length; i++) {
            remainder = remainder << 8 | magnitude[i];
            magnitude[i] = (uint8_t)(remainder / 10);
            remainder %= 10;
        }
        text[place] = (char)('0' + remainder);
    }
    (void)snprintf(text + digits, sizeof text - digits, "e%lld", -(long long)scale);
    double value = strtod(text, NULL);
    return negative ? -value : value;
}

// Divides by the fives in integers, keeping over 64 bits and whether anything remained.
static double by_long_division(__uint128_t magnitude, int scale) {
    uint64_t fives = 1;
    for (int i = 0; i < scale; i++) {
        fives *= 5;
    }
    uint64_t high = (uint64_t)(magnitude >> 64);
    int shift = high ? __builtin_clzll(high) : 64 + __builtin_clzll((uint64_t)magnitude);
    magnitude <<= shift;
    __uint128_t quotient = magnitude / fives;
    return ldexp((double)(quotient | (quotient * fives != magnitude)), -shift - scale);
}

double decimal_to_double(__int128_t unscaled, int scale) {
    if (unscaled == 0) {
        return 0;
    }
    if (unscaled >= -SMALL_LIMIT && unscaled < SMALL_LIMIT && has_exact_power(scale)) {
        return (double)(int64_t)unscaled / powers_of_ten[scale];
    }
    __uint128_t bits = (__uint128_t)unscaled;
    if (scale >= 0 && scale <= MOST_FIVES_IN_63_BITS) {
        return unscaled < 0 ? -by_long_division(-bits, scale) : by_long_division(bits, scale);
    }
    char bytes[sizeof bits];
    for (size_t i = sizeof bytes; i-- > 0; bits >>= 8) {
        bytes[i] = (char)bits;
    }
    return by_digits((Str){bytes, sizeof bytes}, scale);
}

// False if some value is not small. AVX2 cannot convert 64-bit integers, but a small one can be
// added to the mantissa of 1.5 * 2^52.
VECTORIZED(bool, divide_small, (const char *unscaled, size_t count, double divisor, double *values),
           (unscaled, count, divisor, values)) {
    uint64_t seen = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = load_u64(unscaled + i * sizeof word);
        seen |= word + (uint64_t)SMALL_LIMIT;
        word += 0x4338000000000000;
        double biased;
        memcpy(&biased, &word, sizeof biased);
        values[i] = (biased - 0x1.8p52) / divisor;
    }
    return seen < 2 * (uint64_t)SMALL_LIMIT;
}

void decimals_from_int64(const void *unscaled, size_t count, int scale, double *values) {
    if (has_exact_power(scale) && divide_small(unscaled, count, powers_of_ten[scale], values)) {
        return;
    }
    for (size_t i = 0; i < count; i++) {
        values[i] = decimal_to_double((int64_t)load_u64((const char *)unscaled + i * 8), scale);
    }
}

bool decimal_from_bytes(Str unscaled, int scale, double *value) {
    const int8_t *bytes = (const int8_t *)unscaled.data;
    size_t length = unscaled.length;
    while (length > sizeof(__int128_t) && bytes[0] == (bytes[1] < 0 ? -1 : 0)) {
        bytes++;
        length--;
    }
    if (length > DECIMAL_MAX_BYTES) {
        return false;
    }
    if (length > sizeof(__int128_t)) {
        *value = by_digits((Str){(const char *)bytes, length}, scale);
        return true;
    }
    __uint128_t bits = length && bytes[0] < 0 ? ~(__uint128_t)0 : 0;
    for (size_t i = 0; i < length; i++) {
        bits = bits << 8 | (uint8_t)bytes[i];
    }
    *value = decimal_to_double((__int128_t)bits, scale);
    return true;
}
