#include "base/calendar.h"

#include <stdlib.h>

#include "base/number.h"

int days_in_month(int64_t year, int month) {
    if (month != 2) {
        return 30 + ((month + month / 8) & 1);
    }
    return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

// ---- Reading

static ALWAYS_INLINE void skip(Str *rest, size_t count) {
    *rest = str_slice(*rest, count, rest->length);
}

static ALWAYS_INLINE bool take(Str *rest, char expected) {
    bool found = rest->length > 0 && rest->data[0] == expected;
    skip(rest, found);
    return found;
}

static ALWAYS_INLINE bool take_two_digits(Str *rest, int most, int *value) {
    if (rest->length < 2 || !is_digit(rest->data[0]) || !is_digit(rest->data[1])) {
        return false;
    }
    *value = (rest->data[0] - '0') * 10 + (rest->data[1] - '0');
    skip(rest, 2);
    return *value <= most;
}

// Takes up to nine digits, and returns how many.
static ALWAYS_INLINE int take_number(Str *rest, uint32_t *value) {
    size_t count = 0;
    uint32_t total = 0;
    for (; count < MIN(rest->length, 9) && is_digit(rest->data[count]); count++) {
        total = total * 10 + (uint32_t)(rest->data[count] - '0');
    }
    *value = total;
    skip(rest, count);
    return (int)count;
}

static ALWAYS_INLINE bool take_year(Str *rest, int64_t *year) {
    bool negative = take(rest, '-');
    if (UNLIKELY(negative || take(rest, '+'))) {
        uint32_t digits;
        bool found = take_number(rest, &digits) >= 4;
        *year = negative ? -(int64_t)digits : digits;
        return found;
    }
    int high;
    int low;
    if (!take_two_digits(rest, 99, &high) || !take_two_digits(rest, 99, &low)) {
        return false;
    }
    *year = high * 100 + low;
    return true;
}

static ALWAYS_INLINE bool take_date(Str *rest, IsoTimestamp *timestamp) {
    CivilDate date = {.month = 1, .day = 1};
    if (!take_year(rest, &date.year)) {
        return false;
    }
    if (take(rest, '-')) {
        if (!take_two_digits(rest, 12, &date.month)) {
            return false;
        }
        timestamp->has_day = take(rest, '-');
        if (timestamp->has_day && !take_two_digits(rest, 31, &date.day)) {
            return false;
        }
    }
    timestamp->instant.seconds = days_from_civil(date) * SECONDS_PER_DAY;
    return date.month > 0 && date.day > 0 &&
           (date.day <= 28 || date.day <= days_in_month(date.year, date.month));
}

static ALWAYS_INLINE bool take_time(Str *rest, IsoTimestamp *timestamp) {
    int hour;
    int minute = 0;
    int second = 0;
    if (!take_two_digits(rest, 23, &hour)) {
        return false;
    }
    bool has_minute = take(rest, ':');
    if (has_minute && !take_two_digits(rest, 59, &minute)) {
        return false;
    }
    bool has_second = has_minute && take(rest, ':');
    if (has_second && !take_two_digits(rest, 59, &second)) {
        return false;
    }
    timestamp->instant.seconds += hour * 3600 + minute * 60 + second;
    if (has_second && (take(rest, '.') || take(rest, ','))) {
        uint32_t fraction;
        timestamp->fraction_digits = take_number(rest, &fraction);
        timestamp->instant.nanos =
            fraction * (uint32_t)powers_of_ten[9 - timestamp->fraction_digits];
        return timestamp->fraction_digits > 0;
    }
    return true;
}

bool take_utc_offset(Str *rest, int32_t *seconds) {
    Str text = *rest;
    bool negative = take(&text, '-');
    if ((!negative && !take(&text, '+')) || text.length == 0 || !is_digit(text.data[0])) {
        return false;
    }
    int hours;
    if (!take_two_digits(&text, 99, &hours)) {
        hours = text.data[0] - '0';
        skip(&text, 1);
    }
    int32_t total = hours * 3600;
    for (int unit = 60; unit > 0; unit /= 60) {
        Str part = text;
        int count;
        take(&part, ':');
        if (!take_two_digits(&part, 59, &count)) {
            break;
        }
        total += count * unit;
        text = part;
    }
    if (total > 18 * 3600) {
        return false;
    }
    *seconds = negative ? -total : total;
    *rest = text;
    return true;
}

// Java writes the zone after the offset, as in +01:00[Europe/Rome]. The offset decides.
static bool is_end(Str rest) {
    return rest.length == 0 || (rest.length > 2 && rest.data[0] == '[' &&
                                memchr(rest.data, ']', rest.length) == rest.data + rest.length - 1);
}

bool parse_iso_timestamp(Str text, IsoTimestamp *timestamp) {
    *timestamp = (IsoTimestamp){0};
    if (!take_date(&text, timestamp)) {
        return false;
    }
    if (text.length == 0) {
        return true;
    }
    timestamp->has_time = true;
    timestamp->has_space = take(&text, ' ');
    if (!timestamp->has_day || !(timestamp->has_space || take(&text, 'T')) ||
        !take_time(&text, timestamp)) {
        return false;
    }
    timestamp->has_offset = text.length > 0;
    if (text.length == 0 || take(&text, 'Z')) {
        return is_end(text);
    }
    timestamp->has_space |= take(&text, ' ');
    if (str_equal(text, STR("UTC"))) {
        return true;
    }
    Str rest = text; // a copy, so that `text` can stay in registers
    int32_t offset;
    if (!take_utc_offset(&rest, &offset)) {
        return false;
    }
    timestamp->instant.seconds -= offset;
    return is_end(rest);
}

bool parse_time_of_day(Str text, int64_t *nanos) {
    IsoTimestamp time = {0};
    return take_time(&text, &time) && text.length == 0 &&
           instant_to_ticks(time.instant, NANOS_PER_SECOND, nanos);
}

// ---- Writing

size_t format_time_of_day(uint32_t seconds, uint32_t nanos, int fraction_digits, char *text) {
    format_two_digits(seconds / 3600, text);
    text[2] = ':';
    format_two_digits(seconds / 60 % 60, text + 3);
    text[5] = ':';
    format_two_digits(seconds % 60, text + 6);
    text[8] = '.';
    format_two_digits(nanos / 10000000, text + 9);
    format_two_digits(nanos / 100000 % 100, text + 11);
    if (fraction_digits > 4) {
        format_two_digits(nanos / 1000 % 100, text + 13);
        format_two_digits(nanos / 10 % 100, text + 15);
        text[17] = (char)('0' + nanos % 10);
    }
    return 9 + (size_t)fraction_digits;
}

static size_t format_year(int64_t year, char *text) {
    if (LIKELY(year >= 0 && year <= 9999)) {
        format_two_digits((unsigned)year / 100, text);
        format_two_digits((unsigned)year % 100, text + 2);
        return 4;
    }
    text[0] = year < 0 ? '-' : '+';
    return 1 + format_padded((uint64_t)llabs(year), 4, text + 1);
}

size_t format_instant(Instant instant, int fraction_digits, char *text) {
    int64_t days = floor_divide(instant.seconds, SECONDS_PER_DAY);
    CivilDate date = civil_from_days(days);
    char *next = text + format_year(date.year, text);
    next[0] = '-';
    format_two_digits((unsigned)date.month, next + 1);
    next[3] = '-';
    format_two_digits((unsigned)date.day, next + 4);
    next[6] = 'T';
    next += 7;
    uint32_t seconds = (uint32_t)(instant.seconds - days * SECONDS_PER_DAY);
    next += format_time_of_day(seconds, instant.nanos, fraction_digits, next);
    *next++ = 'Z';
    return (size_t)(next - text);
}

size_t format_utc_offset(int32_t seconds, char *text) {
    if (seconds == 0) {
        text[0] = 'Z';
        return 1;
    }
    unsigned size = (unsigned)abs(seconds);
    text[0] = seconds < 0 ? '-' : '+';
    format_two_digits(size / 3600, text + 1);
    text[3] = ':';
    format_two_digits(size / 60 % 60, text + 4);
    text[6] = ':';
    format_two_digits(size % 60, text + 7);
    return size % 60 ? 9 : 6;
}
