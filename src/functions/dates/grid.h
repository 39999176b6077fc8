// A grid cuts time into buckets of one span, by the clocks of a zone. Weeks start on Monday; months
// and years count from the year 1, and other spans from 1970.
#pragma once

#include "base/date_field.h"
#include "data/type.h"

typedef struct {
    int64_t ticks_per_second;
    const TimeZone *zone;
    int64_t months; // a bucket's length; or 0, and then it is `ticks`
    int64_t ticks;
    int64_t origin;   // the local time at which some bucket of `ticks` starts
    bool by_calendar; // a time that the clocks show twice starts one bucket, not two
} TimeGrid;

// For dates of the given type. Returns NULL, or why the span makes no grid.
const char *time_grid_of(Type span_type, Value span, Type date_type, const TimeZone *zone,
                         TimeGrid *grid);

// Buckets of one unit, or of one tick if that is longer.
TimeGrid time_grid_of_unit(DateUnit unit, Type date_type, const TimeZone *zone);

// A unit is so many months, or else so many nanoseconds by the clock.
typedef struct {
    int32_t months;
    int64_t nanos;
} UnitLength;

extern const UnitLength unit_lengths[UNIT_COUNT];

// The mean length of a bucket, in ticks.
double time_grid_width(const TimeGrid *grid);

// The number of the bucket that holds a date. Neighbours differ by one.
int64_t time_grid_index(const TimeGrid *grid, int64_t ticks);

typedef struct {
    __int128_t start; // may lie before the first date that the type holds
    // Until then, later dates have the same bucket and the same offset from UTC.
    __int128_t steady_until;
} TimeBucket;

TimeBucket time_grid_bucket(const TimeGrid *grid, ZoneCursor *zone, int64_t ticks);
