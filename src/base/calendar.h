// The proleptic Gregorian calendar and ISO-8601 text.
#pragma once

#include "base/str.h"

enum {
    SECONDS_PER_DAY = 86400,
    NANOS_PER_SECOND = 1000000000,
    INSTANT_TEXT_MAX = 48
};

typedef struct {
    int64_t year;
    int month; // 1 to 12
    int day;   // 1 to 31
} CivilDate;

// Days count from 1970-01-01.
int64_t days_from_civil(CivilDate date);
CivilDate civil_from_days(int64_t days);
int days_in_month(int64_t year, int month);

// A moment, in UTC.
typedef struct {
    int64_t seconds;
    uint32_t nanos;
} Instant;

Instant instant_from_ticks(int64_t ticks, int64_t ticks_per_second);
// Rounds down. False when the result does not fit.
bool instant_to_ticks(Instant instant, int64_t ticks_per_second, int64_t *ticks);

// What an ISO-8601 text said besides the moment.
typedef struct {
    Instant instant; // as if in UTC, when there is no offset
    bool has_day;
    bool has_time;
    bool has_offset;
    int fraction_digits;
} IsoTimestamp;

// yyyy[-MM[-dd[(T| )HH[:mm[:ss[(.|,)fraction]]][Z|offset]]]], with signed years past four digits.
bool parse_iso_timestamp(Str text, IsoTimestamp *timestamp);

// Writes such as 2024-05-01T12:00:00.000Z, with 3, 6 or 9 digits of fraction, and returns the
// length.
size_t format_instant(Instant instant, int fraction_digits, char *text);
