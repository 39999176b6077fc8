#include "data/time_span.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/number.h"

typedef struct {
    const char *names[4];
    int32_t months;
    int32_t days;
    int32_t millis;
} SpanUnit;

// Longest first.
static const SpanUnit span_units[] = {
    {{"year", "years", "yr", "y"}, .months = 12},
    {{"quarter", "quarters", "q"}, .months = 3},
    {{"month", "months", "mo"}, .months = 1},
    {{"week", "weeks", "w"}, .days = 7},
    {{"day", "days", "d"}, .days = 1},
    {{"hour", "hours", "h"}, .millis = 3600000},
    {{"minute", "minutes", "min", "m"}, .millis = 60000},
    {{"second", "seconds", "sec", "s"}, .millis = 1000},
    {{"millisecond", "milliseconds", "ms"}, .millis = 1},
};

static int64_t saturated_product(int64_t count, int64_t size, int64_t most) {
    __int128_t product = (__int128_t)count * size;
    return product > most ? most : product < -most ? -most : (int64_t)product;
}

bool time_span_of(int64_t count, Str unit, Type *type, Value *span) {
    for (const SpanUnit *known = span_units; known < span_units + COUNT_OF(span_units); known++) {
        for (size_t i = 0; i < COUNT_OF(known->names) && known->names[i]; i++) {
            if (!str_is(unit, known->names[i])) {
                continue;
            }
            *type = known->millis ? TYPE_TIME_DURATION : TYPE_DATE_PERIOD;
            if (known->millis) {
                span->int64 = saturated_product(count, known->millis, INT64_MAX);
            } else {
                span->period.months = (int32_t)saturated_product(count, known->months, INT32_MAX);
                span->period.days = (int32_t)saturated_product(count, known->days, INT32_MAX);
            }
            return true;
        }
    }
    return false;
}

bool time_span_parse(Str text, Type *type, Value *span) {
    text = str_trim(text);
    size_t end = str_starts_with(text, STR("-")) || str_starts_with(text, STR("+"));
    while (end < text.length && is_digit(text.data[end])) {
        end++;
    }
    int64_t count;
    return parse_int64(str_slice(text, 0, end), &count) &&
           time_span_of(count, str_trim(str_slice(text, end, text.length)), type, span);
}

bool time_span_is_endless(Type type, Value span) {
    if (type == TYPE_TIME_DURATION) {
        return span.int64 == INT64_MAX || span.int64 <= -INT64_MAX;
    }
    return span.period.months == INT32_MAX || span.period.months <= -INT32_MAX ||
           span.period.days == INT32_MAX || span.period.days <= -INT32_MAX;
}

size_t time_span_format(Type type, Value span, char *text) {
    enum { ROOM = 64 };
    bool is_period = type == TYPE_DATE_PERIOD;
    if (is_period && span.period.months && span.period.days) {
        return (size_t)snprintf(text, ROOM, "(%d months + %d days)", span.period.months,
                                span.period.days);
    }
    bool in_months = is_period && span.period.months;
    int64_t amount = in_months ? span.period.months : is_period ? span.period.days : span.int64;
    for (const SpanUnit *unit = span_units;; unit++) {
        int64_t size = in_months ? unit->months : is_period ? unit->days : unit->millis;
        if (size && amount % size == 0) {
            return (size_t)snprintf(text, ROOM, "%" PRId64 " %s", amount / size,
                                    unit->names[amount != size]);
        }
    }
}
