#include "moments.h"

#include "base/calendar.h"
#include "base/cpu.h"

enum {
    START_OF_2015 = 1420070400,
    DAYS_PER_JULIAN_CYCLE = 4 * 365 + 1,
    JULIAN_MARCH_OF_YEAR_ZERO = -719470,
};

static const int64_t MILLIS_PER_DAY = SECONDS_PER_DAY * 1000L;

// Far beyond any type's range, yet safe to compute with.
static const int64_t MAX_SECONDS = (int64_t)1 << 50;

// The low three bits of a fraction say how many zeros were dropped from it.
static const int64_t fraction_scales[8] = {1,      100,     1000,     10000,
                                           100000, 1000000, 10000000, 100000000};

// Java's own abbreviations, which the zone database lacks.
static const char *const java_zones[][2] = {
    {"ACT", "Australia/Darwin"},
    {"AET", "Australia/Sydney"},
    {"AGT", "America/Argentina/Buenos_Aires"},
    {"ART", "Africa/Cairo"},
    {"AST", "America/Anchorage"},
    {"BET", "America/Sao_Paulo"},
    {"BST", "Asia/Dhaka"},
    {"CAT", "Africa/Harare"},
    {"CNT", "America/St_Johns"},
    {"CST", "America/Chicago"},
    {"CTT", "Asia/Shanghai"},
    {"EAT", "Africa/Addis_Ababa"},
    {"ECT", "Europe/Paris"},
    {"IET", "America/Indiana/Indianapolis"},
    {"IST", "Asia/Kolkata"},
    {"JST", "Asia/Tokyo"},
    {"MIT", "Pacific/Apia"},
    {"NET", "Asia/Yerevan"},
    {"NST", "Pacific/Auckland"},
    {"PLT", "Asia/Karachi"},
    {"PNT", "America/Phoenix"},
    {"PRT", "America/Puerto_Rico"},
    {"PST", "America/Los_Angeles"},
    {"SST", "Pacific/Guadalcanal"},
    {"VST", "Asia/Ho_Chi_Minh"},
    {"Etc/UTC", "UTC"},
    {"", "UTC"},
};

// Years count from March, so that a leap day comes last.
int64_t days_from_hybrid(int64_t days) {
    if (days >= FIRST_GREGORIAN_DAY) {
        return days;
    }
    int64_t quarter_days = 4 * (days - JULIAN_MARCH_OF_YEAR_ZERO) + 3;
    CivilDate march = {floor_divide(quarter_days, DAYS_PER_JULIAN_CYCLE), 3, 1};
    return days_from_civil(march) + floor_modulo(quarter_days, DAYS_PER_JULIAN_CYCLE) / 4;
}

VECTORIZED(bool, days_to_millis, (int64_t * values, size_t count), (values, count)) {
    int64_t lost = 0;
    for (size_t i = 0; i < count; i++) {
        int32_t days = (int32_t)values[i];
        lost |= days ^ values[i];
        values[i] = days * MILLIS_PER_DAY;
    }
    return !lost;
}

bool dates_convert(int64_t *values, size_t count, bool hybrid_calendar) {
    for (size_t i = 0; hybrid_calendar && i < count; i++) {
        if (UNLIKELY(values[i] < FIRST_GREGORIAN_DAY) && values[i] >= INT32_MIN) {
            values[i] = days_from_hybrid(values[i]);
        }
    }
    return days_to_millis(values, count);
}

bool times_convert(int64_t *values, size_t count) {
    bool overflowed = false;
    for (size_t i = 0; i < count; i++) {
        overflowed |= __builtin_mul_overflow(values[i], 1000, &values[i]);
    }
    return !overflowed;
}

Status writer_clock_open(WriterClock *clock, Str zone_name, bool hybrid_calendar, Arena *arena,
                         Error *error) {
    for (size_t i = 0; i < COUNT_OF(java_zones); i++) {
        if (str_equal(zone_name, str_from(java_zones[i][0]))) {
            zone_name = str_from(java_zones[i][1]);
        }
    }
    const TimeZone *zone;
    Status status = time_zone_find(zone_name, arena, &zone, error);
    if (status == STATUS_BAD_QUERY) {
        return FAIL(error, STATUS_BAD_DATA, "the writer's time zone [%.*s] is unknown",
                    STR_ARGS(zone_name));
    }
    TRY(status);
    *clock = (WriterClock){.zone.zone = zone,
                           .origin = time_zone_to_utc(zone, START_OF_2015),
                           .hybrid_calendar = hybrid_calendar};
    return STATUS_OK;
}

static ALWAYS_INLINE bool read_clock(WriterClock *clock, int64_t seconds, int64_t fraction,
                                     Instant *instant) {
    int64_t digits = fraction >> 3;
    if (seconds < -MAX_SECONDS || seconds > MAX_SECONDS || digits != (int32_t)digits) {
        return false;
    }
    int64_t nanos = digits * fraction_scales[fraction & 7];
    seconds += clock->origin;
    // Writers round the seconds of a moment before 1970 toward zero, if it has milliseconds. Some
    // give it a negative fraction instead.
    seconds -= (seconds < 0 && nanos >= NANOS_PER_MILLI) || nanos < 0;
    nanos += nanos < 0 ? NANOS_PER_SECOND : 0;
    seconds += zone_cursor_offset(&clock->zone, seconds);
    if (UNLIKELY(seconds < (int64_t)FIRST_GREGORIAN_DAY * SECONDS_PER_DAY) &&
        clock->hybrid_calendar) {
        int64_t days = floor_divide(seconds, SECONDS_PER_DAY);
        seconds += (days_from_hybrid(days) - days) * SECONDS_PER_DAY;
    }
    *instant = (Instant){seconds, (uint32_t)nanos};
    return (uint64_t)nanos < NANOS_PER_SECOND;
}

// Whether all lie between 1970 and 2106, where 32-bit multiplications do.
VECTORIZED(bool, are_ordinary, (Timestamps stored, int64_t origin), (stored, origin)) {
    uint64_t bits = 0;
    for (size_t i = 0; i < stored.count; i++) {
        bits |=
            ((uint64_t)stored.seconds[i] + (uint64_t)origin) | (uint64_t)stored.fractions[i] >> 1;
    }
    return bits <= UINT32_MAX;
}

// The scale is chosen bit by bit, as a look-up would keep the loop from being vectorized.
VECTORIZED(void, ordinary_to_nanos, (Timestamps stored, int64_t origin, int64_t *ticks),
           (stored, origin, ticks)) {
    const int64_t *seconds = stored.seconds;
    const int64_t *restrict fractions = stored.fractions;
    for (size_t i = 0; i < stored.count; i++) {
        uint32_t zeros = (uint32_t)fractions[i] & 7;
        uint32_t scale =
            (zeros & 1 ? 100U : 10U) * (zeros & 2 ? 100U : 1U) * (zeros & 4 ? 10000U : 1U);
        uint32_t nanos = (uint32_t)((uint64_t)fractions[i] >> 3) * (zeros ? scale : 1);
        ticks[i] = (int64_t)((uint64_t)(uint32_t)(seconds[i] + origin) * NANOS_PER_SECOND + nanos);
    }
}

bool timestamps_to_ticks(WriterClock *clock, Timestamps stored, Type type, int64_t *ticks) {
    if (type == TYPE_DATE_NANOS && !clock->zone.zone && are_ordinary(stored, clock->origin)) {
        ordinary_to_nanos(stored, clock->origin, ticks);
        return true;
    }
    int64_t ticks_per_second = type_ticks_per_second(type);
    for (size_t i = 0; i < stored.count; i++) {
        Instant instant;
        if (!read_clock(clock, stored.seconds[i], stored.fractions[i], &instant) ||
            !instant_to_ticks(instant, ticks_per_second, &ticks[i])) {
            return false;
        }
    }
    return true;
}

Status timestamps_to_text(WriterClock *clock, Timestamps stored, Arena *arena, Str *texts) {
    for (size_t i = 0; i < stored.count; i++) {
        Instant instant;
        if (!read_clock(clock, stored.seconds[i], stored.fractions[i], &instant)) {
            return STATUS_BAD_DATA;
        }
        char *text;
        TRY_ALLOC(text = arena_bytes(arena, INSTANT_TEXT_MAX));
        texts[i] = (Str){text, format_instant(instant, 9, text)};
    }
    return STATUS_OK;
}
