// The parts of a date as a zone's clocks and calendars show it.
#pragma once

#include "base/calendar.h"
#include "base/time_zone.h"

typedef enum {
    UNIT_NANOSECOND,
    UNIT_MICROSECOND,
    UNIT_MILLISECOND,
    UNIT_SECOND,
    UNIT_MINUTE,
    UNIT_HOUR,
    UNIT_DAY,
    UNIT_WEEK,
    UNIT_MONTH,
    UNIT_QUARTER,
    UNIT_YEAR,
    UNIT_COUNT,
} DateUnit;

// Named as in java.time, and ordered by the unit within which they never change.
typedef enum {
    FIELD_NANO_OF_SECOND,
    FIELD_NANO_OF_DAY,
    FIELD_MICRO_OF_SECOND,
    FIELD_MICRO_OF_DAY,
    FIELD_MILLI_OF_SECOND,
    FIELD_MILLI_OF_DAY,
    FIELD_SECOND_OF_MINUTE,
    FIELD_SECOND_OF_DAY,
    FIELD_INSTANT_SECONDS,
    FIELD_MINUTE_OF_HOUR,
    FIELD_MINUTE_OF_DAY,
    FIELD_HOUR_OF_DAY,
    FIELD_HOUR_OF_AMPM,
    FIELD_CLOCK_HOUR_OF_DAY,
    FIELD_CLOCK_HOUR_OF_AMPM,
    FIELD_AMPM_OF_DAY,
    FIELD_EPOCH_DAY,
    FIELD_DAY_OF_WEEK,
    FIELD_DAY_OF_MONTH,
    FIELD_DAY_OF_YEAR,
    FIELD_ALIGNED_DAY_OF_WEEK_IN_MONTH,
    FIELD_ALIGNED_DAY_OF_WEEK_IN_YEAR,
    FIELD_ALIGNED_WEEK_OF_MONTH,
    FIELD_ALIGNED_WEEK_OF_YEAR,
    FIELD_LOCAL_DAY_OF_WEEK, // these four follow a WeekRule
    FIELD_WEEK_OF_MONTH,
    FIELD_WEEK_OF_WEEK_BASED_YEAR,
    FIELD_WEEK_BASED_YEAR,
    FIELD_MONTH_OF_YEAR,
    FIELD_PROLEPTIC_MONTH,
    FIELD_QUARTER_OF_YEAR,
    FIELD_YEAR,
    FIELD_YEAR_OF_ERA,
    FIELD_ERA,
    FIELD_OFFSET_SECONDS,
    FIELD_COUNT,
} DateField;

typedef struct {
    const char *name;
    DateUnit steady; // as long as the zone's offset is
    int64_t least;
    int64_t most;
} DateFieldInfo;

extern const DateFieldInfo date_fields[FIELD_COUNT];

typedef struct {
    int first_day;    // 1 for Monday to 7 for Sunday
    int minimal_days; // of a year or month that its first week must have
} WeekRule;

#define ISO_WEEKS ((WeekRule){1, 4})

// The day on which the first week starts, of the year or month that starts on `first_day`.
int64_t first_week_start(WeekRule weeks, int64_t first_day);

// `(LocalTime){.zone = {zone}}` is ready for local_time_set().
typedef struct {
    ZoneCursor zone;
    Instant instant;
    int64_t day;
    uint32_t second_of_day;
    CivilDate date;
} LocalTime;

// Sets all but the date, which no field that changes within a day needs. Returns the day.
static inline int64_t local_time_set_clock(LocalTime *time, Instant instant) {
    int64_t local = instant.seconds + zone_cursor_offset(&time->zone, instant.seconds);
    int64_t day = floor_divide(local, SECONDS_PER_DAY);
    time->instant = instant;
    time->second_of_day = (uint32_t)(local - day * SECONDS_PER_DAY);
    return day;
}

// Cheap while the day stays the same.
static inline void local_time_set(LocalTime *time, Instant instant) {
    int64_t day = local_time_set_clock(time, instant);
    if (day != time->day || !time->date.month) {
        time->day = day;
        time->date = civil_from_days(day);
    }
}

int64_t local_time_rare_field(const LocalTime *time, DateField field, WeekRule weeks);

static ALWAYS_INLINE int64_t local_time_field(const LocalTime *time, DateField field,
                                              WeekRule weeks) {
    switch (field) {
    case FIELD_SECOND_OF_MINUTE:
        return time->second_of_day % 60;
    case FIELD_MINUTE_OF_HOUR:
        return time->second_of_day / 60 % 60;
    case FIELD_HOUR_OF_DAY:
        return time->second_of_day / 3600;
    case FIELD_DAY_OF_MONTH:
        return time->date.day;
    case FIELD_MONTH_OF_YEAR:
        return time->date.month;
    case FIELD_YEAR:
        return time->date.year;
    case FIELD_YEAR_OF_ERA:
        return time->date.year > 0 ? time->date.year : 1 - time->date.year;
    default:
        return local_time_rare_field(time, field, weeks);
    }
}
