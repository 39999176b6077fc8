#include "functions/dates/grid.h"

#include "base/calendar.h"
#include "data/time_span.h"

enum {
    MILLIS_PER_DAY = SECONDS_PER_DAY * 1000,
    FIRST_MONDAY = 4, // of 1970
};

const char *time_grid_of(Type span_type, Value span, Type date_type, const TimeZone *zone,
                         TimeGrid *grid) {
    *grid = (TimeGrid){.ticks_per_second = type_ticks_per_second(date_type), .zone = zone};
    int64_t millis = span.int64;
    if (span_type == TYPE_DATE_PERIOD) {
        if (span.period.months && span.period.days) {
            return "cannot mix months and days";
        }
        bool weekly = span.period.days == 7;
        grid->months = span.period.months;
        grid->by_calendar = grid->months || weekly || span.period.days == 1;
        grid->origin = weekly ? grid->ticks_per_second * SECONDS_PER_DAY * FIRST_MONDAY : 0;
        millis = (int64_t)span.period.days * MILLIS_PER_DAY;
    }
    if (millis <= 0 && grid->months <= 0) {
        return "must be positive";
    }
    bool too_long = __builtin_mul_overflow(millis, grid->ticks_per_second / 1000, &grid->ticks);
    return too_long || time_span_is_endless(span_type, span) ? "is too long" : NULL;
}

const UnitLength unit_lengths[UNIT_COUNT] = {
    [UNIT_NANOSECOND] = {.nanos = 1},
    [UNIT_MICROSECOND] = {.nanos = 1000},
    [UNIT_MILLISECOND] = {.nanos = 1000000},
    [UNIT_SECOND] = {.nanos = NANOS_PER_SECOND},
    [UNIT_MINUTE] = {.nanos = (int64_t)NANOS_PER_SECOND * 60},
    [UNIT_HOUR] = {.nanos = (int64_t)NANOS_PER_SECOND * 3600},
    [UNIT_DAY] = {.nanos = (int64_t)NANOS_PER_SECOND * SECONDS_PER_DAY},
    [UNIT_WEEK] = {.nanos = (int64_t)NANOS_PER_SECOND * SECONDS_PER_DAY * 7},
    [UNIT_MONTH] = {.months = 1},
    [UNIT_QUARTER] = {.months = 3},
    [UNIT_YEAR] = {.months = 12},
};

TimeGrid time_grid_of_unit(DateUnit unit, Type date_type, const TimeZone *zone) {
    int64_t second = type_ticks_per_second(date_type);
    UnitLength length = unit_lengths[unit];
    return (TimeGrid){
        .ticks_per_second = second,
        .zone = zone,
        .months = length.months,
        .ticks = length.months ? 0 : MAX(length.nanos / (NANOS_PER_SECOND / second), 1),
        .origin = unit == UNIT_WEEK ? second * SECONDS_PER_DAY * FIRST_MONDAY : 0,
        .by_calendar = unit >= UNIT_DAY,
    };
}

double time_grid_width(const TimeGrid *grid) {
    const double seconds_per_month = (double)DAYS_PER_ERA * SECONDS_PER_DAY / (400 * 12);
    return grid->months ? (double)grid->months * seconds_per_month * (double)grid->ticks_per_second
                        : (double)grid->ticks;
}

static int64_t index_at(const TimeGrid *grid, int64_t ticks, int64_t seconds, int32_t offset) {
    if (grid->months) {
        CivilDate date = civil_from_days(floor_divide(seconds + offset, SECONDS_PER_DAY));
        return floor_divide((date.year - 1) * 12 + date.month - 1, grid->months);
    }
    __int128_t local = (__int128_t)ticks + (offset * grid->ticks_per_second - grid->origin);
    if (LIKELY(local == (int64_t)local)) {
        return floor_divide((int64_t)local, grid->ticks);
    }
    return (int64_t)(local / grid->ticks - (local % grid->ticks < 0));
}

int64_t time_grid_index(const TimeGrid *grid, int64_t ticks) {
    int64_t seconds = instant_from_ticks(ticks, grid->ticks_per_second).seconds;
    return index_at(grid, ticks, seconds, time_zone_period(grid->zone, seconds).offset);
}

static __int128_t local_start(const TimeGrid *grid, __int128_t index) {
    if (!grid->months) {
        return index * grid->ticks + grid->origin;
    }
    CivilDate date = civil_add_months((CivilDate){1, 1, 1}, (int64_t)index * grid->months);
    return (__int128_t)(days_from_civil(date) * SECONDS_PER_DAY) * grid->ticks_per_second;
}

TimeBucket time_grid_bucket(const TimeGrid *grid, ZoneCursor *zone, int64_t ticks) {
    __int128_t second = grid->ticks_per_second;
    int64_t seconds = instant_from_ticks(ticks, grid->ticks_per_second).seconds;
    int32_t offset = zone_cursor_offset(zone, seconds);
    int64_t index = index_at(grid, ticks, seconds, offset);
    __int128_t local = local_start(grid, index);
    __int128_t end = local_start(grid, (__int128_t)index + 1) - offset * second;
    TimeBucket bucket = {local - offset * second, MIN(end, zone->period.end * second)};

    __int128_t changed = zone->period.start * second;
    if (bucket.start < changed + (grid->by_calendar ? SECONDS_PER_DAY * second : 0)) {
        // The clocks changed since the bucket began, or may have shown its start before.
        int64_t local_seconds = (int64_t)(local / second - (local % second < 0));
        int64_t utc = time_zone_to_utc(grid->zone, local_seconds);
        ZonePeriod period = time_zone_period(grid->zone, utc);
        bool skipped = utc + period.offset != local_seconds;
        bucket.start = skipped ? period.start * second : local + (utc - local_seconds) * second;
    }
    return bucket;
}
