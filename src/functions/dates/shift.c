#include "functions/dates/shift.h"

#include "base/calendar.h"
#include "base/cpu.h"
#include "base/divider.h"
#include "data/time_span.h"

static const char OUT_OF_RANGE[] = "the date is out of range";

// Elasticsearch has no date_nanos before 1970. One that is read from a file may move about there.
static inline bool stays_in_range(Type type, int64_t before, int64_t after) {
    return (type != TYPE_DATE_NANOS) | (after >= 0) | (before < 0);
}

VECTORIZED(bool, add_to_all,
           (Type type, const int64_t *in, int64_t step, size_t rows, int64_t *restrict out),
           (type, in, step, rows, out)) {
    int64_t trouble = 0;
    int64_t from_1970 = type == TYPE_DATE_NANOS ? -1 : 0;
    for (size_t row = 0; row < rows; row++) {
        int64_t sum = out[row] = (int64_t)((uint64_t)in[row] + (uint64_t)step);
        trouble |= ((in[row] ^ sum) & (step ^ sum)) | (from_1970 & sum & ~in[row]);
    }
    return trouble >= 0;
}

// The ticks that a span always comes to; false if that depends on the date, or does not fit.
static bool fixed_step(const Call *call, Type span_type, Value span, int sign, int64_t *step) {
    int64_t millis = span.int64;
    if (span_type == TYPE_DATE_PERIOD) {
        if (span.period.months || call->session->zone) {
            return false;
        }
        millis = (int64_t)span.period.days * SECONDS_PER_DAY * 1000;
    }
    return !__builtin_mul_overflow(millis, sign * type_ticks_per_second(call->type) / 1000, step);
}

static inline int64_t days_moved(int64_t day, Period period, int sign) {
    CivilDate moved = civil_add_months(civil_from_days(day), (int64_t)sign * period.months);
    return days_from_civil(moved) - day + (int64_t)sign * period.days;
}

// In UTC, all the dates of one day move by the same step. False if some row fails.
static bool add_period_to_all(Type type, const int64_t *in, Period period, int sign, size_t rows,
                              int64_t *restrict out) {
    int64_t ticks_per_day = type_ticks_per_second(type) * SECONDS_PER_DAY;
    Divider to_days = divider_of((uint64_t)ticks_per_day);
    int64_t known_day = INT64_MIN;
    int64_t step = 0;
    bool failed = false;
    for (size_t row = 0; row < rows; row++) {
        int64_t day = divider_floor(to_days, in[row]);
        if (day != known_day) {
            known_day = day;
            failed |= __builtin_mul_overflow(days_moved(day, period, sign), ticks_per_day, &step);
        }
        failed |= __builtin_add_overflow(in[row], step, &out[row]);
        failed |= !stays_in_range(type, in[row], out[row]);
    }
    return !failed;
}

static bool shift_all(Call *call, const int64_t *in, Type span_type, Value span, int sign) {
    int64_t step;
    if (time_span_is_endless(span_type, span)) {
        return false;
    }
    if (fixed_step(call, span_type, span, sign, &step)) {
        return add_to_all(call->type, in, step, call->rows, call->values);
    }
    return span_type == TYPE_DATE_PERIOD && !call->session->zone &&
           add_period_to_all(call->type, in, span.period, sign, call->rows, call->values);
}

static inline int64_t add_period(int64_t seconds, Period period, int sign, ZoneCursor *from,
                                 ZoneCursor *to) {
    int32_t offset = zone_cursor_offset(from, seconds);
    int64_t local = seconds + offset;
    local += days_moved(floor_divide(local, SECONDS_PER_DAY), period, sign) * SECONDS_PER_DAY;
    // Where the clocks show that time twice, the date keeps its offset.
    return zone_cursor_offset(to, local - offset) == offset ? local - offset
                                                            : time_zone_to_utc(to->zone, local);
}

static Status shift(Call *call, const Vector *dates, size_t span_index, int sign) {
    const Vector *spans = call->args[span_index];
    const int64_t *in = dates->values;
    int64_t *out = call->values;
    if (call_arg_is_constant(call, span_index) &&
        shift_all(call, in, spans->type, values_get(spans->type, spans->values, 0), sign)) {
        return STATUS_OK;
    }
    ZoneCursor from = {.zone = call->session->zone};
    ZoneCursor to = from;
    int64_t ticks_per_second = type_ticks_per_second(call->type);
    FOR_EACH_ROW (call, row) {
        Value span = values_get(spans->type, spans->values, row);
        bool valid = !time_span_is_endless(spans->type, span);
        if (spans->type == TYPE_DATE_PERIOD) {
            Instant instant = instant_from_ticks(in[row], ticks_per_second);
            instant.seconds = add_period(instant.seconds, span.period, sign, &from, &to);
            valid &= instant_to_ticks(instant, ticks_per_second, &out[row]);
        } else {
            int64_t step;
            valid &= fixed_step(call, spans->type, span, sign, &step) &&
                     !__builtin_add_overflow(in[row], step, &out[row]);
        }
        if (!valid || !stays_in_range(call->type, in[row], out[row])) {
            call_fail(call, row, OUT_OF_RANGE);
        }
    }
    return STATUS_OK;
}

Status date_plus_span(Call *call) {
    return shift(call, call->args[0], 1, 1);
}

Status span_plus_date(Call *call) {
    return shift(call, call->args[1], 0, 1);
}

Status date_minus_span(Call *call) {
    return shift(call, call->args[0], 1, -1);
}
