// ORC's dates and timestamps, and the calendar and time zone that they are written in.
#pragma once

#include "base/time_zone.h"
#include "data/type.h"

enum { FIRST_GREGORIAN_DAY = -141427 }; // 1582-10-15

// The day that has the same year, month and day in the Gregorian calendar.
int64_t days_from_hybrid(int64_t days);

// Turns days into milliseconds, in place. False if one is out of range.
MUST_USE bool dates_convert(int64_t *values, size_t count, bool hybrid_calendar);

// The same from microseconds of the day to nanoseconds.
MUST_USE bool times_convert(int64_t *values, size_t count);

// The writer's clock. Timestamps read as what it showed, taken for UTC.
typedef struct {
    ZoneCursor zone;
    int64_t origin; // when it showed the start of 2015, from which the seconds count
    bool hybrid_calendar;
} WriterClock;

// An empty name is UTC.
MUST_USE Status writer_clock_open(WriterClock *clock, Str zone_name, bool hybrid_calendar,
                                  Arena *arena, Error *error);

// The stored parts of some timestamps.
typedef struct {
    const int64_t *seconds;
    const int64_t *fractions;
    size_t count;
} Timestamps;

// To date_nanos or TYPE_DATE_MICROS. False if a value does not fit.
MUST_USE bool timestamps_to_ticks(WriterClock *clock, Timestamps stored, Type type, int64_t *ticks);

// STATUS_BAD_DATA comes with no message.
MUST_USE Status timestamps_to_text(WriterClock *clock, Timestamps stored, Arena *arena, Str *texts);
