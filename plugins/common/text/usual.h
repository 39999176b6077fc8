// Shortcuts for the spellings that nearly all values have. They read whole words, past the end of
// the text, and do not branch on its length. False says only that the general parser must decide.
#pragma once

#include <float.h>

#include "common/text/byte_mask.h"
#include "common/text/cells.h"

enum {
    WORD_DIGITS = 8,
    MOST_DIGITS = 19,  // that 64 bits hold
    SURE_DECIMALS = 8, // that a double holds, after seven digits
    ISO_SECOND_LENGTH = 19,
};

// Each byte of `digits` holds a digit's value, the first in the lowest. Sets bits of `*faults` if
// one does not.
static ALWAYS_INLINE uint64_t join_digits(uint64_t digits, uint64_t *faults) {
    *faults |= ((digits + EVERY_BYTE(0x80 - 10)) | digits) & EVERY_BYTE(0x80);
    digits = (digits * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    digits = (digits * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    return digits * (1 + ((uint64_t)10000 << 32)) >> 32;
}

// The first `count` bytes of a word, from one to eight.
static ALWAYS_INLINE uint64_t read_word_digits(uint64_t word, size_t count, uint64_t *faults) {
    return join_digits((word ^ EVERY_BYTE('0')) << (WORD_DIGITS - count) * 8, faults);
}

static ALWAYS_INLINE uint64_t read_digits(const char *text, size_t count, uint64_t *faults) {
    return read_word_digits(load_u64(text), count, faults);
}

// From one to MOST_DIGITS; any other count is a fault.
static ALWAYS_INLINE uint64_t read_many_digits(const char *text, size_t count, uint64_t *faults) {
    if (count - 1 < WORD_DIGITS) {
        return read_digits(text, count, faults);
    }
    if (UNLIKELY(count - 1 >= MOST_DIGITS)) {
        *faults = 1;
        return 0;
    }
    count -= WORD_DIGITS;
    uint64_t value = read_digits(text + count, WORD_DIGITS, faults);
    if (count <= WORD_DIGITS) {
        return value + read_digits(text, count, faults) * 100000000;
    }
    count -= WORD_DIGITS;
    return value + read_digits(text + count, WORD_DIGITS, faults) * 100000000 +
           read_digits(text, count, faults) * 10000000000000000;
}

static ALWAYS_INLINE bool read_usual_whole(Str text, int64_t *value) {
    size_t negative = text.data[0] == '-';
    const char *digits = text.data + negative;
    size_t count = text.length - negative;
    uint64_t faults = (digits[0] == '0') & (count > 1);
    uint64_t magnitude = read_many_digits(digits, count, &faults);
    *value = (int64_t)((magnitude ^ (0 - negative)) + negative);
    return !(faults | magnitude >> 63);
}

// Correctly rounded, for a dividend that no double holds: the quotient has at least 62 bits, and
// its last says whether any more were lost.
static inline double divide_exactly(uint64_t dividend, uint64_t divisor) {
    int dividend_shift = __builtin_clzll(dividend);
    int divisor_shift = __builtin_clzll(divisor);
    __uint128_t wide = (__uint128_t)(dividend << dividend_shift) << 62;
    divisor <<= divisor_shift;
    uint64_t quotient = (uint64_t)(wide / divisor);
    quotient |= quotient * divisor != (uint64_t)wide;
    Value scale = {.uint64 = (uint64_t)(DBL_MAX_EXP - 1 + divisor_shift - dividend_shift - 62)
                             << (DBL_MANT_DIG - 1)};
    return (double)(int64_t)quotient * scale.real;
}

// Up to seven digits, and perhaps a fraction.
static ALWAYS_INLINE bool read_decimal(Str text, char mark, double *value) {
    size_t negative = text.data[0] == '-';
    const char *digits = text.data + negative;
    size_t count = text.length - negative;
    size_t before = first_bit(word_bytes_below(load_u64(digits) ^ EVERY_BYTE(mark), 1)) / 8;
    before = MIN(before, count);
    size_t after = count - before - (before < count);
    if (UNLIKELY(before - 1 >= WORD_DIGITS - 1 || before + after > MOST_DIGITS)) {
        return false;
    }
    uint64_t faults = (digits[0] == '0') & (before > 1);
    uint64_t scaled;
    if (before + after <= WORD_DIGITS) {
        uint64_t whole = ((uint64_t)1 << before * 8) - 1;
        uint64_t word = (load_u64(digits) & whole) | (load_u64(digits + 1) & ~whole);
        scaled = read_word_digits(word, before + after, &faults);
    } else {
        scaled = read_digits(digits, before, &faults) * powers_of_ten[after] +
                 read_many_digits(digits + before + 1, after, &faults);
        if (after > SURE_DECIMALS && scaled) {
            *value = divide_exactly(scaled, powers_of_ten[after]) * (negative ? -1 : 1);
            return !faults;
        }
    }
    // Both operands are exact, so the quotient is correctly rounded.
    int64_t divisor = (int64_t)((powers_of_ten[after] ^ (0 - negative)) + negative);
    *value = (double)(int64_t)scaled / (double)divisor;
    return !faults;
}

static ALWAYS_INLINE bool read_usual_double(Str text, char mark, double *value) {
    if (LIKELY(read_decimal(text, mark, value))) {
        return true;
    }
    double unusual = 0; // so that `*value` can stay in a register
    bool parsed = mark == '.' && text.length && text.data[0] != '+' && !has_leading_zero(text) &&
                  parse_double(text, &unusual);
    *value = unusual;
    return parsed && __builtin_fabs(unusual) < 0x1p53;
}

static ALWAYS_INLINE bool read_usual_boolean(Str text, uint8_t *value) {
    uint64_t word = load_u64(text.data);
    *value = (text.length == 4) & ((uint32_t)word == load_u32("true"));
    return *value | ((text.length == 5) & (word << 24 == load_u64("\0\0\0false")));
}

// Neighbouring rows tend to share their day. All zeros is none.
typedef struct {
    uint64_t month_text;
    uint32_t day_text;
    int64_t seconds;
} DayCache;

static ALWAYS_INLINE bool read_usual_day(const char *text, DayCache *day) {
    uint64_t month_text = load_u64(text);
    uint32_t day_text = load_u32(text + ISO_DAY_LENGTH - 4) | 1;
    if (month_text == day->month_text && day_text == day->day_text) {
        return true;
    }
    uint64_t digits = month_text ^ load_u64("0000-00-");
    uint64_t faults = digits & 0xFF0000FF00000000;
    uint64_t year_and_month = join_digits(digits, &faults); // yyyy0mm0
    CivilDate date = {.year = (int64_t)(year_and_month / 10000),
                      .month = (int)(year_and_month % 10000 / 10),
                      .day = (int)read_digits(text + 8, 2, &faults)};
    if (faults || date.month < 1 || date.month > 12 || date.day < 1 ||
        (date.day > 28 && date.day > days_in_month(date.year, date.month))) {
        return false;
    }
    *day = (DayCache){month_text, day_text, days_from_civil(date) * SECONDS_PER_DAY};
    return true;
}

// The length of a suffix that says UTC.
static ALWAYS_INLINE size_t utc_suffix_length(const char *end) {
    if (end[-1] == 'Z') {
        return 1;
    }
    return memcmp(end - 3, "+00", 3) == 0 ? 3 : memcmp(end - 6, "+00:00", 6) == 0 ? 6 : 0;
}

// yyyy-MM-dd[(T| )HH:mm:ss[.fraction][Z|+00|+00:00]]
static ALWAYS_INLINE bool read_utc_instant(Str text, DayCache *day, Instant *instant) {
    if (text.length < ISO_SECOND_LENGTH) {
        bool is_day = text.length == ISO_DAY_LENGTH && read_usual_day(text.data, day);
        *instant = (Instant){.seconds = day->seconds};
        return is_day;
    }
    size_t tail = text.length - ISO_SECOND_LENGTH - utc_suffix_length(text.data + text.length);
    if (UNLIKELY(tail > 1 + WORD_DIGITS || tail == 1 || !read_usual_day(text.data, day))) {
        return false;
    }
    uint64_t time = load_u64(text.data + ISO_DAY_LENGTH + 1) ^ load_u64("00:00:00");
    // The largest byte that each place allows, taken from 0x7F.
    uint64_t faults = ((time + 0x767A7F767A7F767D) | time) & EVERY_BYTE(0x80);
    uint64_t pairs = time * 10 + (time >> 8);
    uint64_t hour = pairs & 0xFF;
    char separator = text.data[ISO_DAY_LENGTH];
    faults |= (hour > 23) | ((separator != 'T') & (separator != ' ')) |
              ((tail > 0) & (text.data[ISO_SECOND_LENGTH] != '.'));
    size_t decimals = tail - (tail > 0);
    uint64_t fraction =
        tail ? read_digits(text.data + ISO_SECOND_LENGTH + 1, decimals, &faults) : 0;
    instant->seconds =
        day->seconds + (int64_t)(hour * 3600 + (pairs >> 24 & 0xFF) * 60 + (pairs >> 48 & 0xFF));
    instant->nanos = (uint32_t)(fraction * powers_of_ten[9 - decimals]);
    return !faults;
}

static ALWAYS_INLINE bool read_usual_instant(Str text, DayCache *day, Instant *instant) {
    Instant unusual = {0};
    if (LIKELY(read_utc_instant(text, day, instant))) {
        return true;
    }
    bool parsed = parse_iso_instant(text, &unusual);
    *instant = unusual;
    return parsed;
}

typedef struct {
    char decimal_mark;
    DayCache day;
} UsualReader;

// TYPE_NULL stands for the types that have no shortcut.
static ALWAYS_INLINE bool read_usual(UsualReader *reader, Type type, const Cells *cells,
                                     uint32_t position, Value *value) {
    Str text = cells->texts[position];
    bool bare = !cells->quoted || !cells->quoted[position];
    int64_t whole = 0;
    Instant instant;
    switch (type) {
    case TYPE_BOOLEAN:
        return read_usual_boolean(text, &value->boolean) && bare;
    case TYPE_INTEGER:
        bare = read_usual_whole(text, &whole) && bare;
        value->int32 = (int32_t)whole;
        return bare && value->int32 == whole;
    case TYPE_LONG:
        return read_usual_whole(text, &value->int64) && bare;
    case TYPE_UNSIGNED_LONG:
        return text.length && text.data[0] > '0' && parse_uint64(text, &value->uint64) && bare;
    case TYPE_DOUBLE:
        return read_usual_double(text, reader->decimal_mark, &value->real) && bare;
    case TYPE_DATE:
    case TYPE_DATE_MICROS:
    case TYPE_DATE_NANOS:
        return read_usual_instant(text, &reader->day, &instant) &&
               instant_fits(instant, type, &value->int64);
    default:
        return false;
    }
}

#define FOR_EACH_USUAL_TYPE(X)      \
    X(TYPE_BOOLEAN, uint8_t)        \
    X(TYPE_INTEGER, int32_t)        \
    X(TYPE_LONG, int64_t)           \
    X(TYPE_UNSIGNED_LONG, uint64_t) \
    X(TYPE_DOUBLE, double)          \
    X(TYPE_DATE, int64_t)           \
    X(TYPE_DATE_MICROS, int64_t)    \
    X(TYPE_DATE_NANOS, int64_t)

static inline Type usual_type(Reading reading, const ValueRules *rules) {
    return type_in(reading.type, TYPES_INSTANT) && rules->date_pattern ? TYPE_NULL : reading.type;
}

static inline UsualReader usual_reader(Reading reading) {
    return (UsualReader){.decimal_mark = reading.notation == NOTATION_DECIMAL_COMMA ? ',' : '.'};
}
