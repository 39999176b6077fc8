// Single values to and from text.
#include <math.h>

#include "base/calendar.h"
#include "base/number.h"
#include "data/convert.h"
#include "data/date_text.h"
#include "data/ip.h"
#include "data/time_span.h"
#include "data/version.h"

static int fraction_digits(uint32_t nanos) {
    return nanos % 1000000 == 0 ? 3 : nanos % 1000 == 0 ? 6 : 9;
}

size_t date_to_string(Type type, int64_t ticks, ZoneCursor *zone, char *text) {
    Instant instant = instant_from_ticks(ticks, type_ticks_per_second(type));
    int32_t offset = zone_cursor_offset(zone, instant.seconds);
    int digits = fraction_digits(instant.nanos);
    while (type == TYPE_DATE_NANOS && digits > 3 &&
           instant.nanos % powers_of_ten[10 - digits] == 0) {
        digits--;
    }
    instant.seconds += offset;
    size_t length = format_instant(instant, digits, text);
    return offset ? length - 1 + format_utc_offset(offset, text + length - 1) : length;
}

size_t value_format_short(Type type, Value value, char *text) {
    switch (type) {
    case TYPE_BOOLEAN:
        memcpy(text, value.boolean ? "true\0" : "false", 6);
        return 5 - (size_t)value.boolean;
    case TYPE_INTEGER:
        return format_int64(value.int32, text);
    case TYPE_LONG:
        return format_int64(value.int64, text);
    case TYPE_UNSIGNED_LONG:
        return format_uint64(value.uint64, text);
    case TYPE_DOUBLE:
        return format_double(value.real, text);
    case TYPE_IP:
        return value.str.length == IP_BYTES ? ip_format((const uint8_t *)value.str.data, text) : 0;
    case TYPE_DATE:
    case TYPE_DATE_MICROS:
    case TYPE_DATE_NANOS: {
        Instant instant = instant_from_ticks(value.int64, type_ticks_per_second(type));
        return format_instant(instant, fraction_digits(instant.nanos), text);
    }
    case TYPE_TIME: {
        Instant time = instant_from_ticks(value.int64, NANOS_PER_SECOND);
        return format_time_of_day((uint32_t)floor_modulo(time.seconds, SECONDS_PER_DAY), time.nanos,
                                  fraction_digits(time.nanos), text);
    }
    case TYPE_DATE_PERIOD:
    case TYPE_TIME_DURATION:
        return time_span_format(type, value, text);
    default:
        memcpy(text, "null", 5);
        return 4;
    }
}

Status value_format(Type type, Value value, Buffer *text) {
    if (type_in(type, TYPES_STRING)) {
        return buffer_append_str(text, value.str);
    }
    TRY(buffer_reserve(text, type == TYPE_VERSION ? value.str.length : VALUE_TEXT_MAX));
    char *end = text->data + text->length;
    text->length += type == TYPE_VERSION ? version_decode(value.str, end)
                                         : value_format_short(type, value, end);
    return STATUS_OK;
}

// A fraction rounds to the nearest, and a half upwards.
static bool parse_signed(Str text, int64_t least, int64_t most, int64_t *value) {
    if (parse_int64(text, value)) {
        return *value >= least && *value <= most;
    }
    double real;
    // Below the least long, a whole number would round to it.
    if (!parse_double(str_trim(text), &real) || real < (double)least || real > (double)most ||
        fabs(real) >= 0x1p63) {
        return false;
    }
    if (!parse_int64(str_trim(text), value)) {
        *value = (int64_t)round_half_up(real);
    }
    return true;
}

// A fraction is cut off.
static bool parse_unsigned(Str text, uint64_t *value) {
    if (parse_uint64(text, value)) {
        return true;
    }
    double real;
    text = str_trim(text);
    if (!parse_double(text, &real) || real <= -1) {
        return false;
    }
    Str rest = text;
    Str whole;
    bool plain = !memchr(text.data, 'e', text.length) && !memchr(text.data, 'E', text.length);
    if (plain && str_split(&rest, '.', &whole) && parse_uint64(whole, value)) {
        return true;
    }
    *value = real < 0x1p64 ? (uint64_t)real : 0;
    return real < 0x1p64;
}

Status date_from_text(Type type, Str text, const DatePattern *format, DateReader *reader,
                      int64_t *ticks) {
    Instant instant;
    TRY(format ? date_pattern_read(format, text, reader, &instant)
               : date_read_iso(text, reader, &instant));
    return instant_to_ticks(instant, type_ticks_per_second(type), ticks) ? STATUS_OK
                                                                         : STATUS_BAD_DATA;
}

static bool parse_fixed_width(Type type, Str text, Value *value) {
    int64_t whole = 0;
    Type span_type;
    switch (type) {
    case TYPE_BOOLEAN:
        value->boolean = str_is(text, "true");
        return value->boolean || str_is(text, "false");
    case TYPE_INTEGER: {
        bool valid = parse_signed(text, INT32_MIN, INT32_MAX, &whole);
        value->int32 = (int32_t)whole;
        return valid;
    }
    case TYPE_LONG:
        return parse_signed(text, INT64_MIN, INT64_MAX, &value->int64);
    case TYPE_UNSIGNED_LONG:
        return parse_unsigned(text, &value->uint64);
    case TYPE_DOUBLE:
        return parse_double(text, &value->real) || parse_double(str_trim(text), &value->real);
    case TYPE_TIME:
        return parse_time_of_day(text, &value->int64);
    case TYPE_DATE_PERIOD:
    case TYPE_TIME_DURATION:
        return time_span_parse(text, &span_type, value) && span_type == type;
    default:
        return false;
    }
}

Status value_parse(Type type, Str text, const TimeZone *zone, Arena *arena, Value *value) {
    char *address;
    switch (type) {
    case TYPE_KEYWORD:
    case TYPE_TEXT:
        value->str = text;
        return STATUS_OK;
    case TYPE_DATE:
    case TYPE_DATE_MICROS:
    case TYPE_DATE_NANOS:
        return date_from_text(type, text, NULL, &(DateReader){.zone = zone, .arena = arena},
                              &value->int64);
    case TYPE_VERSION:
        return version_encode(text, arena, &value->str);
    case TYPE_IP:
        TRY_ALLOC(address = arena_bytes(arena, IP_BYTES));
        value->str = (Str){address, IP_BYTES};
        return ip_parse(text, LEADING_ZEROS_REJECT, (uint8_t *)address) ? STATUS_OK
                                                                        : STATUS_BAD_DATA;
    default:
        return parse_fixed_width(type, text, value) ? STATUS_OK : STATUS_BAD_DATA;
    }
}
