// Functions that measure dates in named parts and units.
#include <stdlib.h>

#include "base/divider.h"
#include "functions/dates/dates.h"
#include "functions/dates/timeline.h"
#include "functions/kernel.h"

// ---- DATE_EXTRACT

typedef struct {
    DateField field;
    TimeGrid grid;
} Extraction;

static bool find_field(Str name, DateField *field, Suggestion *suggestion) {
    for (*field = 0; *field < FIELD_COUNT; (*field)++) {
        const char *known = date_fields[*field].name;
        if (known && str_is(name, known)) {
            return true;
        }
        if (known && suggestion) {
            suggestion_offer(suggestion, str_from(known));
        }
    }
    return false;
}

// In UTC, the usual parts of a time of day are (ticks / unit) % count.
static void extract_evenly(const int64_t *dates, size_t rows, int64_t unit, int64_t count,
                           int64_t *restrict out) {
    Divider units = divider_of((uint64_t)unit);
    Divider cycles = divider_of((uint64_t)count);
    for (size_t row = 0; row < rows; row++) {
        int64_t elapsed = divider_floor(units, dates[row]);
        out[row] = elapsed - divider_floor(cycles, elapsed) * count;
    }
}

static Status extract_known_field(Call *call) {
    const Extraction *extraction = call->bound;
    DateField field = extraction->field;
    const int64_t *dates = call_dates(call)->values;
    int64_t *restrict out = call->values;
    if (!call->session->zone && (field == FIELD_HOUR_OF_DAY || field == FIELD_MINUTE_OF_HOUR ||
                                 field == FIELD_SECOND_OF_MINUTE)) {
        extract_evenly(dates, call->rows, extraction->grid.ticks, date_fields[field].most + 1, out);
        return STATUS_OK;
    }
    bool needs_date = date_fields[field].steady >= UNIT_DAY;
    int64_t ticks_per_second = extraction->grid.ticks_per_second;
    LocalTime time = {.zone = {.zone = call->session->zone}};
    for (uint32_t row = 0, rows = call->rows; row < rows; row++) {
        Instant instant = instant_from_ticks(dates[row], ticks_per_second);
        if (needs_date) {
            local_time_set(&time, instant);
        } else {
            local_time_set_clock(&time, instant);
        }
        out[row] = local_time_field(&time, field, ISO_WEEKS);
    }
    return STATUS_OK;
}

Status date_extract(Call *call) {
    const Extraction *extraction = call->bound;
    if (extraction) {
        return timeline_apply(call, &extraction->grid, extract_known_field);
    }
    int64_t ticks_per_second = type_ticks_per_second(call->args[1]->type);
    LocalTime time = {.zone = {call->session->zone}};
    FOR_EACH_ROW (call, row) {
        DateField field;
        if (!find_field(CALL_ARG(call, 0, Str)[row], &field, NULL)) {
            call_fail(call, row, "no part of a date has that name");
            continue;
        }
        local_time_set(&time,
                       instant_from_ticks(CALL_ARG(call, 1, int64_t)[row], ticks_per_second));
        ((int64_t *)call->values)[row] = local_time_field(&time, field, ISO_WEEKS);
    }
    return STATUS_OK;
}

Status bind_date_extract(Binding *binding, Error *error) {
    if (!binding->constants[0]) {
        return STATUS_OK;
    }
    Str name = binding_value(binding, 0).str;
    Suggestion suggestion = {.typed = name};
    Extraction extraction;
    if (!find_field(name, &extraction.field, &suggestion)) {
        Str like = suggestion.best.data
                       ? suggestion.best
                       : STR("year], [month_of_year], [day_of_month] or [hour_of_day");
        return FAIL_AT(error, binding->place,
                       "no part of a date is named [%.*s]; did you mean [%.*s]?", STR_ARGS(name),
                       STR_ARGS(like));
    }
    extraction.grid = time_grid_of_unit(date_fields[extraction.field].steady, binding->types[1],
                                        binding->session->zone);
    return binding_keep(binding, &extraction, sizeof extraction);
}

// ---- Units

static const char UNKNOWN_UNIT[] = "no unit of time has that name";

static bool find_unit(Str name, DateUnit *unit) {
    static const char *const names[UNIT_COUNT][10] = {
        [UNIT_NANOSECOND] = {"nanosecond", "nanoseconds", "ns"},
        [UNIT_MICROSECOND] = {"microsecond", "microseconds", "mcs"},
        [UNIT_MILLISECOND] = {"millisecond", "milliseconds", "ms"},
        [UNIT_SECOND] = {"second", "seconds", "ss", "s"},
        [UNIT_MINUTE] = {"minute", "minutes", "mi", "n"},
        [UNIT_HOUR] = {"hour", "hours", "hh"},
        [UNIT_DAY] = {"day", "days", "dd", "d", "dayofyear", "dy", "y", "weekday", "weekdays",
                      "dw"},
        [UNIT_WEEK] = {"week", "weeks", "wk", "ww"},
        [UNIT_MONTH] = {"month", "months", "mm", "m"},
        [UNIT_QUARTER] = {"quarter", "quarters", "qq", "q"},
        [UNIT_YEAR] = {"year", "years", "yyyy", "yy"},
    };
    for (*unit = 0; *unit < UNIT_COUNT; (*unit)++) {
        for (size_t i = 0; i < COUNT_OF(names[0]) && names[*unit][i]; i++) {
            if (str_is(name, names[*unit][i])) {
                return true;
            }
        }
    }
    return false;
}

// The unit that a column names, looked up again only when the name changes.
typedef struct {
    Str name;
    DateUnit unit;
    bool found;
} UnitCursor;

static inline bool unit_at(const Call *call, size_t arg, uint32_t row, UnitCursor *cursor) {
    Str name = CALL_ARG(call, arg, Str)[row];
    if (name.data != cursor->name.data || name.length != cursor->name.length) {
        cursor->name = name;
        cursor->found = find_unit(name, &cursor->unit);
    }
    return cursor->found;
}

static Status check_unit(const Binding *binding, size_t arg, DateUnit *unit, Error *error) {
    if (binding->constants[arg] && !find_unit(binding_value(binding, arg).str, unit)) {
        return FAIL_AT(
            error, binding->place,
            "no unit of time is named [%.*s]; use year, quarter, month, week, day, hour, "
            "minute, second, millisecond, microsecond or nanosecond",
            STR_ARGS(binding_value(binding, arg).str));
    }
    return STATUS_OK;
}

// Whole units, toward zero. Days and longer units go by the calendar, shorter ones by elapsed time.
static __int128_t units_between(DateUnit unit, const LocalTime *start, const LocalTime *end) {
    int64_t nanos = (int64_t)end->instant.nanos - start->instant.nanos;
    if (unit < UNIT_DAY) {
        __int128_t seconds = end->instant.seconds - start->instant.seconds;
        return (seconds * NANOS_PER_SECOND + nanos) / unit_lengths[unit].nanos;
    }
    int64_t clock = ((int64_t)end->second_of_day - start->second_of_day) * NANOS_PER_SECOND + nanos;
    int64_t last_day =
        end->day - (end->day > start->day && clock < 0) + (end->day < start->day && clock > 0);
    if (unit <= UNIT_WEEK) {
        return unit == UNIT_DAY ? last_day - start->day : (last_day - start->day) / 7;
    }
    CivilDate first = start->date;
    CivilDate last = civil_from_days(last_day);
    int64_t months = (last.year - first.year) * 12 + last.month - first.month;
    months -= (months > 0 && last.day < first.day) - (months < 0 && last.day > first.day);
    return unit == UNIT_MONTH ? months : unit == UNIT_QUARTER ? months / 3 : months / 12;
}

// ---- DATE_DIFF

// For a unit that is always the same number of ticks of the finer of the two dates.
typedef struct {
    int64_t start_scale;
    int64_t end_scale;
    Divider unit; // of twice the ticks, since it cannot divide by one
} EvenDifference;

// False if some row overflows.
static bool diff_evenly(EvenDifference how, const int64_t *starts, const int64_t *ends, size_t rows,
                        int32_t *restrict out) {
    bool overflow = false;
    for (size_t row = 0; row < rows; row++) {
        int64_t start;
        int64_t end;
        int64_t ticks;
        overflow |= __builtin_mul_overflow(starts[row], how.start_scale, &start);
        overflow |= __builtin_mul_overflow(ends[row], how.end_scale, &end);
        overflow |= __builtin_sub_overflow(end, start, &ticks);
        uint64_t size = ticks < 0 ? -(uint64_t)ticks : (uint64_t)ticks;
        uint64_t units = divider_divide(how.unit, size * 2);
        overflow |= (size >> 62 | units >> 31) != 0;
        out[row] = (int32_t)(ticks < 0 ? -units : units);
    }
    return !overflow;
}

Status date_diff(Call *call) {
    const int64_t *starts = CALL_ARG(call, 1, int64_t);
    const int64_t *ends = CALL_ARG(call, 2, int64_t);
    const EvenDifference *even = call->bound;
    int32_t *out = call->values;
    if (even && diff_evenly(*even, starts, ends, call->rows, out)) {
        return STATUS_OK;
    }
    UnitCursor unit = {0};
    LocalTime start = {.zone = {call->session->zone}};
    LocalTime end = start;
    FOR_EACH_ROW (call, row) {
        if (!unit_at(call, 0, row, &unit)) {
            call_fail(call, row, UNKNOWN_UNIT);
            continue;
        }
        local_time_set(&start,
                       instant_from_ticks(starts[row], type_ticks_per_second(call->args[1]->type)));
        local_time_set(&end,
                       instant_from_ticks(ends[row], type_ticks_per_second(call->args[2]->type)));
        __int128_t units = units_between(unit.unit, &start, &end);
        out[row] = (int32_t)units;
        if (out[row] != units) {
            call_fail(call, row, "the difference overflows an integer");
        }
    }
    return STATUS_OK;
}

Status bind_date_diff(Binding *binding, Error *error) {
    DateUnit unit = UNIT_YEAR;
    TRY(check_unit(binding, 0, &unit, error));
    if (unit > (binding->session->zone ? UNIT_HOUR : UNIT_WEEK)) {
        return STATUS_OK;
    }
    int64_t start_nanos = NANOS_PER_SECOND / type_ticks_per_second(binding->types[1]);
    int64_t end_nanos = NANOS_PER_SECOND / type_ticks_per_second(binding->types[2]);
    int64_t tick = MIN(MIN(start_nanos, end_nanos), unit_lengths[unit].nanos);
    EvenDifference even = {start_nanos / tick, end_nanos / tick,
                           divider_of((uint64_t)(unit_lengths[unit].nanos / tick) * 2)};
    return binding_keep(binding, &even, sizeof even);
}

// ---- DATE_UNIT_COUNT

static int64_t count_units(DateUnit counted, DateUnit whole, Instant instant,
                           const TimeZone *zone) {
    if (whole < UNIT_DAY) {
        return counted <= whole ? unit_lengths[whole].nanos / unit_lengths[counted].nanos : 0;
    }
    LocalTime start = {.zone = {zone}};
    LocalTime end = start;
    TimeGrid grid = time_grid_of_unit(whole, TYPE_DATE, zone);
    int64_t first =
        (int64_t)(time_grid_bucket(&grid, &start.zone, instant.seconds * 1000).start / 1000);
    // Well inside the next bucket, however the lengths vary.
    int64_t later = first * 1000 + (int64_t)(time_grid_width(&grid) * 1.5);
    local_time_set(&start, (Instant){first, 0});
    local_time_set(&end,
                   (Instant){(int64_t)(time_grid_bucket(&grid, &end.zone, later).start / 1000), 0});
    if (counted >= UNIT_DAY) {
        // A day whose midnight is skipped still counts as a whole one.
        start.second_of_day = end.second_of_day;
    }
    return (int64_t)units_between(counted, &start, &end);
}

typedef struct {
    DateUnit counted;
    DateUnit whole;
    TimeGrid grid;
} UnitCount;

static void count_row(Call *call, uint32_t row, DateUnit counted, DateUnit whole) {
    const Vector *dates = call_dates(call);
    Instant instant = instant_from_ticks(((const int64_t *)dates->values)[row],
                                         type_ticks_per_second(dates->type));
    if (llabs(instant.seconds) > INT64_MAX / 1001) {
        call_fail(call, row, "the date is out of range");
    } else {
        ((int64_t *)call->values)[row] = count_units(counted, whole, instant, call->session->zone);
    }
}

static Status count_known_units(Call *call) {
    const UnitCount *units = call->bound;
    FOR_EACH_ROW (call, row) {
        count_row(call, row, units->counted, units->whole);
    }
    return STATUS_OK;
}

Status date_unit_count(Call *call) {
    const UnitCount *units = call->bound;
    if (units) {
        return timeline_apply(call, &units->grid, count_known_units);
    }
    UnitCursor counted = {0};
    UnitCursor whole = {0};
    FOR_EACH_ROW (call, row) {
        if (unit_at(call, 0, row, &counted) && unit_at(call, 1, row, &whole)) {
            count_row(call, row, counted.unit, whole.unit);
        } else {
            call_fail(call, row, UNKNOWN_UNIT);
        }
    }
    return STATUS_OK;
}

Status bind_date_unit_count(Binding *binding, Error *error) {
    UnitCount units = {0};
    TRY(check_unit(binding, 0, &units.counted, error));
    TRY(check_unit(binding, 1, &units.whole, error));
    if (!binding->constants[0] || !binding->constants[1]) {
        return STATUS_OK;
    }
    units.grid =
        time_grid_of_unit(MAX(units.whole, UNIT_DAY), binding->types[2], binding->session->zone);
    return binding_keep(binding, &units, sizeof units);
}
