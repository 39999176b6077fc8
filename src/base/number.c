#include "base/number.h"

#include <math.h>

#include "base/number_charconv.h"

const char digit_pairs[201] = "00010203040506070809101112131415161718192021222324"
                              "25262728293031323334353637383940414243444546474849"
                              "50515253545556575859606162636465666768697071727374"
                              "75767778798081828384858687888990919293949596979899";

const uint64_t powers_of_ten[20] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
    10000000000000000000U,
};

static const uint64_t ASCII_ZEROS = 0x3030303030303030;

enum { EIGHT_DIGITS = 100000000 };

// ---- Writing

// A digit in each byte, the most significant in the lowest. Every lane is halved at once.
static inline uint64_t spread_digits(uint64_t below_1e8) {
    uint64_t fours = below_1e8 / 10000 | (below_1e8 % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8;
}

static inline void store_digits(uint64_t digits, char *text) {
    digits += ASCII_ZEROS;
    memcpy(text, &digits, sizeof digits);
}

static inline size_t format_below_1e8(uint64_t value, char *text) {
    uint64_t digits = spread_digits(value);
    size_t zeros = (size_t)__builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    store_digits(digits >> zeros * 8, text);
    return 8 - zeros;
}

size_t format_uint64(uint64_t value, char *text) {
    if (value < EIGHT_DIGITS) {
        return format_below_1e8(value, text);
    }
    uint64_t high = value / EIGHT_DIGITS;
    size_t length;
    if (high < EIGHT_DIGITS) {
        length = format_below_1e8(high, text);
    } else {
        length = format_below_1e8(high / EIGHT_DIGITS, text);
        store_digits(spread_digits(high % EIGHT_DIGITS), text + length);
        length += 8;
    }
    store_digits(spread_digits(value % EIGHT_DIGITS), text + length);
    return length + 8;
}

size_t format_int64(int64_t value, char *text) {
    size_t negative = value < 0;
    *text = '-';
    return negative + format_uint64(negative ? -(uint64_t)value : (uint64_t)value, text + negative);
}

size_t format_padded(uint64_t value, size_t width, char *text) {
    if (width > 0 && width <= 8 && value < powers_of_ten[width]) {
        store_digits(spread_digits(value) >> (8 - width) * 8, text);
        return width;
    }
    size_t zeros = 0;
    while (zeros + 1 < width && value < powers_of_ten[width - zeros - 1]) {
        text[zeros++] = '0';
    }
    return zeros + format_uint64(value, text + zeros);
}

// Most stored doubles were short decimals once. No two decimals of 15 digits share a double, so one
// that reads back the same is the shortest. Returns 0 for any other value.
static size_t format_short_decimal(double value, char *text) {
    uint64_t scaled = (uint64_t)(int64_t)(value * EIGHT_DIGITS + 0.5);
    if ((double)(int64_t)scaled / EIGHT_DIGITS != value) {
        return 0;
    }
    size_t length = format_below_1e8(scaled / EIGHT_DIGITS, text);
    text[length++] = '.';
    uint64_t fraction = spread_digits(scaled % EIGHT_DIGITS);
    store_digits(fraction, text + length);
    return length + 8 - (size_t)__builtin_clzll(fraction | 1) / 8;
}

static size_t format_shortest(double value, bool plain, char *text) {
    char raw[NUMBER_TEXT_MAX];
    size_t raw_length = charconv_write_scientific(value, raw, sizeof raw);
    size_t mark = raw_length - (raw[raw_length - 4] == 'e' ? 4 : 5);
    int64_t exponent = 0;
    (void)parse_int64((Str){raw + mark + 1, raw_length - mark - 1}, &exponent);

    char digits[NUMBER_TEXT_MAX];
    size_t count = mark == 1 ? 1 : mark - 1;
    memset(digits, '0', sizeof digits);
    digits[0] = raw[0];
    memcpy(digits + 1, raw + 2, count - 1);

    if (plain && exponent < 0) {
        size_t lead = (size_t)(1 - exponent);
        memset(text, '0', lead);
        text[1] = '.';
        memcpy(text + lead, digits, count);
        return lead + count;
    }
    size_t whole = plain ? (size_t)exponent + 1 : 1;
    size_t length = MAX(count, whole + 1) + 1;
    memcpy(text, digits, whole);
    text[whole] = '.';
    memcpy(text + whole + 1, digits + whole, length - whole - 1);
    if (plain) {
        return length;
    }
    text[length++] = 'E';
    return length + format_int64(exponent, text + length);
}

static size_t format_word(Str word, char *text) {
    memcpy(text, word.data, word.length);
    return word.length;
}

size_t format_double(double value, char *text) {
    if (UNLIKELY(isnan(value))) {
        return format_word(STR("NaN"), text);
    }
    size_t sign = signbit(value) != 0;
    *text = '-';
    text += sign;
    value = fabs(value);
    if (UNLIKELY(isinf(value))) {
        return sign + format_word(STR("Infinity"), text);
    }
    bool plain = (value >= 1e-3 && value < 1e7) || value == 0;
    size_t length = plain ? format_short_decimal(value, text) : 0;
    return sign + (length ? length : format_shortest(value, plain, text));
}

// ---- Reading

static inline uint64_t join_eight_digits(uint64_t word) {
    word -= ASCII_ZEROS;
    word = (word * 10 + (word >> 8)) & 0x00FF00FF00FF00FF;
    word = (word * 100 + (word >> 16)) & 0x0000FFFF0000FFFF;
    return (word * 10000 + (word >> 32)) & 0xFFFFFFFF;
}

// Appends a run of digits to `*value`, which wraps. Returns where the run ends.
static ALWAYS_INLINE const char *take_digits(const char *next, const char *end, uint64_t *value) {
    uint64_t total = *value;
    for (; end - next >= 8 && !flag_non_digits(load_u64(next)); next += 8) {
        total = total * EIGHT_DIGITS + join_eight_digits(load_u64(next));
    }
    for (; next < end && is_digit(*next); next++) {
        total = total * 10 + (uint64_t)(*next - '0');
    }
    *value = total;
    return next;
}

static ALWAYS_INLINE bool take_sign(const char **next, const char *end) {
    bool negative = *next < end && **next == '-';
    *next += negative || (*next < end && **next == '+');
    return negative;
}

static ALWAYS_INLINE bool parse_magnitude(Str text, bool *negative, uint64_t *value) {
    const char *next = text.data;
    const char *end = next + text.length;
    *negative = take_sign(&next, end);
    *value = 0;
    if (LIKELY(end - next <= 19)) {
        return next < end && take_digits(next, end, value) == end;
    }
    for (; next < end; next++) {
        if (!is_digit(*next) || __builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, *next - '0', value)) {
            return false;
        }
    }
    return true;
}

bool parse_int64(Str text, int64_t *value) {
    bool negative;
    uint64_t magnitude;
    if (!parse_magnitude(text, &negative, &magnitude) ||
        magnitude > (uint64_t)INT64_MAX + negative) {
        return false;
    }
    *value = (int64_t)(negative ? -magnitude : magnitude);
    return true;
}

bool parse_uint64(Str text, uint64_t *value) {
    bool negative;
    uint64_t magnitude;
    if (!parse_magnitude(text, &negative, &magnitude) || (negative && magnitude)) {
        return false;
    }
    *value = magnitude;
    return true;
}

static bool parse_exponent(const char *next, const char *end, int64_t *exponent) {
    if ((*next++ | 0x20) != 'e') {
        return false;
    }
    bool negative = take_sign(&next, end);
    const char *first = next;
    for (; next < end && is_digit(*next); next++) {
        *exponent = MIN(*exponent * 10 + (*next - '0'), INT32_MAX);
    }
    *exponent = negative ? -*exponent : *exponent;
    return next == end && next > first;
}

// Whether a number that no double holds is too small rather than too large.
static bool underflows(const char *digits, const char *point, int64_t exponent) {
    while (*digits == '0' || *digits == '.') {
        digits++;
    }
    return exponent + (point - digits) < 0;
}

bool parse_double(Str text, double *value) {
    const char *first = text.data;
    const char *end = first + text.length;
    bool negative = take_sign(&first, end);
    uint64_t mantissa = 0;
    const char *point = take_digits(first, end, &mantissa);
    const char *next = point;
    int64_t decimals = 0;
    if (next < end && *next == '.') {
        next = take_digits(point + 1, end, &mantissa);
        decimals = next - point - 1;
    }
    int64_t digits = (point - first) + decimals;
    int64_t exponent = 0;
    if (digits == 0 || (next < end && !parse_exponent(next, end, &exponent))) {
        return false;
    }
    double magnitude = 0;
    if (LIKELY(digits <= 18 && mantissa <= (uint64_t)1 << 53 && exponent == 0)) {
        // Both operands are exact, so the quotient is correctly rounded.
        magnitude = (double)(int64_t)mantissa / (double)(int64_t)powers_of_ten[decimals];
    } else if (!charconv_read(first, end, &magnitude) && !underflows(first, point, exponent)) {
        return false;
    }
    *value = negative ? -magnitude : magnitude;
    return true;
}
