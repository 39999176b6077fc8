// Time zones, from the system's database. NULL stands for UTC everywhere. Thread-safe.
#pragma once

#include "base/arena.h"

typedef struct TimeZone TimeZone;

// Takes a name such as Europe/Rome, UTC or Z, or an offset such as +05:30. The zone lives as long
// as the arena.
MUST_USE Status time_zone_find(Str name, Arena *arena, const TimeZone **zone, Error *error);

// A stretch of time, in seconds since the epoch, with one offset. Loops keep the last one and look
// up again only when they leave it.
typedef struct {
    int64_t start;
    int64_t end;    // exclusive
    int32_t offset; // seconds east of UTC
} ZonePeriod;

ZonePeriod time_zone_period(const TimeZone *zone, int64_t seconds);

// The moment when the zone's clocks show `local_seconds`. A repeated time gives its first
// occurrence; a skipped one moves forward by the length of the gap.
int64_t time_zone_to_utc(const TimeZone *zone, int64_t local_seconds);

// The name it was found by, or "Z".
const char *time_zone_name(const TimeZone *zone);

// Such as CEST; for a fixed offset, its name.
const char *time_zone_abbreviation(const TimeZone *zone, int64_t seconds);

// Remembers the last period. `(ZoneCursor){.zone = zone}` starts one.
typedef struct {
    const TimeZone *zone;
    ZonePeriod period;
} ZoneCursor;

static inline int32_t zone_cursor_offset(ZoneCursor *cursor, int64_t seconds) {
    if (UNLIKELY(seconds < cursor->period.start || seconds >= cursor->period.end)) {
        cursor->period = time_zone_period(cursor->zone, seconds);
    }
    return cursor->period.offset;
}
