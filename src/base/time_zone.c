// A zone is the list of its changes, read once; look-ups are a binary search.
#include "base/time_zone.h"

#include <ctype.h>
#include <errno.h>

#include "base/calendar.h"
#include "base/module.h"
#include "base/zone_database.h"

struct TimeZone {
    const char *name;
    ZoneChange *changes;
    size_t count;
};

enum { MAX_ZONE_NAME = 64, MAX_ZONE_CHANGES = 2048 };

static const int64_t SECONDS_PER_ERA = (int64_t)DAYS_PER_ERA * SECONDS_PER_DAY;

// A list that goes on past the year 2300 follows a rule without end, which repeats every era.
static const int64_t ENDLESS_RULE_MARK = (int64_t)(2300 - 1970) * 365 * SECONDS_PER_DAY;

static bool parse_fixed_offset(Str name, int32_t *offset) {
    *offset = 0;
    Str prefix = str_slice(name, 0, MIN(name.length, 3));
    if (str_is(name, "Z") || str_is(name, "UT")) {
        return true;
    }
    if (str_is(prefix, "UTC") || str_is(prefix, "GMT")) {
        name = str_slice(name, 3, name.length);
        if (name.length == 0) {
            return true;
        }
    }
    return take_utc_offset(&name, offset) && name.length == 0;
}

// cctz would also take a path, or the machine's own zone.
static bool is_zone_name(Str name) {
    for (size_t i = 0; i < name.length; i++) {
        char c = name.data[i];
        if (!isalnum((unsigned char)c) && c != '/' && c != '_' && c != '-' && c != '+') {
            return false;
        }
    }
    return name.length > 0 && name.length <= MAX_ZONE_NAME && isupper((unsigned char)name.data[0]);
}

static Status read_changes(TimeZone *zone, Arena *arena, Error *error) {
    void *read_zone;
    TRY(module_load("time_zones", "esqlake_read_zone", arena, &read_zone, error));
    ZoneChange changes[MAX_ZONE_CHANGES];
    errno = 0;
    zone->count = ((ZoneReader)read_zone)(zone->name, changes, MAX_ZONE_CHANGES);
    TRY_ALLOC(zone->count || errno != ENOMEM);
    if (zone->count > MAX_ZONE_CHANGES) {
        return FAIL(error, STATUS_BAD_DATA, "time zone [%s] has over %d changes of offset",
                    zone->name, MAX_ZONE_CHANGES);
    }
    TRY_ALLOC(zone->changes = ARENA_ARRAY(arena, ZoneChange, zone->count));
    memcpy(zone->changes, changes, zone->count * sizeof *changes);
    return STATUS_OK;
}

Status time_zone_find(Str name, Arena *arena, const TimeZone **zone, Error *error) {
    int32_t offset;
    bool fixed = parse_fixed_offset(name, &offset);
    *zone = NULL;
    if (fixed && offset == 0) {
        return STATUS_OK;
    }
    TimeZone *found;
    TRY_ALLOC(found = ARENA_NEW(arena, TimeZone));
    TRY_ALLOC(found->name = arena_c_string(arena, name));
    if (fixed) {
        TRY_ALLOC(found->changes = ARENA_NEW(arena, ZoneChange));
        found->changes[found->count++] = (ZoneChange){.start = INT64_MIN, .offset = offset};
    } else if (is_zone_name(name)) {
        TRY(read_changes(found, arena, error));
    }
    if (found->count == 0) {
        return FAIL(
            error, STATUS_BAD_QUERY,
            "unknown time zone [%.*s]; use a name like Europe/Rome or an offset like +05:30",
            STR_ARGS(name));
    }
    *zone = found;
    return STATUS_OK;
}

// The change in force, and the whole eras by which the list must be moved to reach that moment.
static const ZoneChange *find_change(const TimeZone *zone, int64_t seconds, int64_t *shift) {
    const ZoneChange *change = zone->changes;
    int64_t last = change[zone->count - 1].start;
    *shift = 0;
    if (last > ENDLESS_RULE_MARK && seconds >= last) {
        *shift = ((seconds - last) / SECONDS_PER_ERA + 1) * SECONDS_PER_ERA;
    }
    for (size_t count = zone->count; count > 1; count -= count / 2) {
        change += change[count / 2].start <= seconds - *shift ? count / 2 : 0;
    }
    return change;
}

ZonePeriod time_zone_period(const TimeZone *zone, int64_t seconds) {
    if (!zone) {
        return (ZonePeriod){INT64_MIN, INT64_MAX, 0};
    }
    int64_t shift;
    const ZoneChange *change = find_change(zone, seconds, &shift);
    bool is_last = change == &zone->changes[zone->count - 1];
    return (ZonePeriod){change->start + shift, is_last ? INT64_MAX : change[1].start + shift,
                        change->offset};
}

int64_t time_zone_to_utc(const TimeZone *zone, int64_t local_seconds) {
    // No offset reaches a day, so this period is not past the answer.
    ZonePeriod period = time_zone_period(zone, local_seconds - SECONDS_PER_DAY);
    while (local_seconds - period.offset >= period.end) {
        ZonePeriod next = time_zone_period(zone, period.end);
        if (local_seconds - next.offset < next.start) {
            break;
        }
        period = next;
    }
    return local_seconds - period.offset;
}

const char *time_zone_name(const TimeZone *zone) {
    return zone ? zone->name : "Z";
}

const char *time_zone_abbreviation(const TimeZone *zone, int64_t seconds) {
    int64_t shift;
    const char *abbreviation = zone ? find_change(zone, seconds, &shift)->abbreviation : "";
    return *abbreviation ? abbreviation : time_zone_name(zone);
}
