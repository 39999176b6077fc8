// The proleptic Gregorian calendar and ISO-8601 text.
#pragma once

#include "base/str.h"

enum { SECONDS_PER_DAY = 86400, NANOS_PER_SECOND = 1000000000, NANOS_PER_MILLI = 1000000 };
enum { INSTANT_TEXT_MAX = 48 };

typedef struct {
    int64_t year;
    int month; // 1 to 12
    int day;   // 1 to 31
} CivilDate;

// Both conversions count years from March, so that the leap day comes last, and from so many
// 400-year eras ago that nothing is negative.
enum {
    DAYS_PER_ERA = 146097,
    ERAS_BEFORE_ZERO = 1 << 30,
    DAYS_FROM_ZERO_TO_EPOCH = 719468,
};

#define YEARS_BEFORE_ZERO ((int64_t)ERAS_BEFORE_ZERO * 400)

// Days count from 1970-01-01.
static inline int64_t days_from_civil(CivilDate date) {
    uint64_t year = (uint64_t)(date.year - (date.month <= 2) + YEARS_BEFORE_ZERO);
    unsigned month = (unsigned)(date.month <= 2 ? date.month + 9 : date.month - 3);
    uint64_t century = year / 100;
    uint64_t days = year * 365 + year / 4 - century + century / 4 + (153 * month + 2) / 5;
    return (int64_t)days + date.day - 1 - (int64_t)ERAS_BEFORE_ZERO * DAYS_PER_ERA -
           DAYS_FROM_ZERO_TO_EPOCH;
}

static inline CivilDate civil_from_days(int64_t days) {
    days += DAYS_FROM_ZERO_TO_EPOCH + (int64_t)ERAS_BEFORE_ZERO * DAYS_PER_ERA;
    uint64_t quarter_days = (uint64_t)days * 4 + 3;
    uint64_t century = quarter_days / DAYS_PER_ERA;
    uint32_t in_century = (uint32_t)(quarter_days % DAYS_PER_ERA) | 3;
    uint32_t day_of_year = in_century % 1461 / 4;
    uint32_t month = (5 * day_of_year + 2) / 153;
    return (CivilDate){
        .year = (int64_t)(century * 100 + in_century / 1461 + (month >= 10)) - YEARS_BEFORE_ZERO,
        .month = (int)(month >= 10 ? month - 9 : month + 3),
        .day = (int)(day_of_year - (153 * month + 2) / 5 + 1),
    };
}

int days_in_month(int64_t year, int month);

// 1 for Monday to 7 for Sunday.
static inline int weekday_from_days(int64_t days) {
    return (int)floor_modulo(days + 3, 7) + 1;
}

// Moves by whole months, to the month's last day if it is too short.
static inline CivilDate civil_add_months(CivilDate date, int64_t months) {
    uint64_t month = (uint64_t)((date.year + YEARS_BEFORE_ZERO) * 12 + date.month - 1 + months);
    date.year = (int64_t)(month / 12) - YEARS_BEFORE_ZERO;
    date.month = (int)(month % 12) + 1;
    if (date.day > 28) {
        date.day = MIN(date.day, days_in_month(date.year, date.month));
    }
    return date;
}

// A moment, in UTC.
typedef struct {
    int64_t seconds;
    uint32_t nanos;
} Instant;

static ALWAYS_INLINE Instant instant_split(int64_t ticks, int64_t ticks_per_second) {
    int64_t nanos = floor_modulo(ticks, ticks_per_second) * (NANOS_PER_SECOND / ticks_per_second);
    return (Instant){floor_divide(ticks, ticks_per_second), (uint32_t)nanos};
}

// The usual units are spelt out, so that they need no divide instruction.
static inline Instant instant_from_ticks(int64_t ticks, int64_t ticks_per_second) {
    return ticks_per_second == 1000               ? instant_split(ticks, 1000)
           : ticks_per_second == 1000000          ? instant_split(ticks, 1000000)
           : ticks_per_second == NANOS_PER_SECOND ? instant_split(ticks, NANOS_PER_SECOND)
                                                  : instant_split(ticks, ticks_per_second);
}

// Rounds down. False when the result does not fit.
static inline bool instant_to_ticks(Instant instant, int64_t ticks_per_second, int64_t *ticks) {
    __int128_t exact = (__int128_t)instant.seconds * ticks_per_second +
                       (uint64_t)instant.nanos * (uint64_t)ticks_per_second / NANOS_PER_SECOND;
    *ticks = (int64_t)exact;
    return exact == *ticks;
}

// What an ISO-8601 text said besides the moment.
typedef struct {
    Instant instant; // as if in UTC, when there is no offset
    bool has_day;
    bool has_time;
    bool has_offset;
    bool has_space; // before the time or the offset, as SQL writes and ISO-8601 does not
    int fraction_digits;
} IsoTimestamp;

// yyyy[-MM[-dd[(T| )HH[:mm[:ss[(.|,)fraction]]][Z|offset]]]], with signed years past four digits.
// A zone's name in brackets may follow the offset.
bool parse_iso_timestamp(Str text, IsoTimestamp *timestamp);

// HH[:mm[:ss[.fraction]]], as nanoseconds since midnight.
bool parse_time_of_day(Str text, int64_t *nanos);

// Takes +H, +HH, +HHmm, +HH:mm, +HHmmss or +HH:mm:ss, of either sign, off the front of `rest`.
bool take_utc_offset(Str *rest, int32_t *seconds);

// These write at most INSTANT_TEXT_MAX bytes and return the length.

// Such as 2024-05-01T12:00:00.000Z, with 3 to 9 digits of fraction.
size_t format_instant(Instant instant, int fraction_digits, char *text);
// Such as 12:00:00.000.
size_t format_time_of_day(uint32_t seconds, uint32_t nanos, int fraction_digits, char *text);
// Z, +01:00 or +00:49:56.
size_t format_utc_offset(int32_t seconds, char *text);
