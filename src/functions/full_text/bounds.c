#include "functions/full_text/bounds.h"

#include "base/calendar.h"
#include "base/number.h"
#include "data/convert.h"
#include "functions/network.h"

// An hour, a minute or a second, by the fields of the time in an ISO-8601 text that has one.
static int64_t seconds_in_last_field(Str text) {
    size_t at = 0;
    while (text.data[at] != 'T' && text.data[at] != ' ') {
        at++;
    }
    int64_t seconds = 3600;
    for (at++; at < text.length && (is_digit(text.data[at]) || text.data[at] == ':'); at++) {
        seconds /= text.data[at] == ':' ? 60 : 1;
    }
    return seconds;
}

// Where the span ends that a text names by its last field. False if it names just a moment.
static bool find_end(Type type, Str text, Value start, const TimeZone *zone, Instant *end) {
    IsoTimestamp timestamp;
    if (!parse_iso_timestamp(text, &timestamp) || timestamp.fraction_digits) {
        return false;
    }
    *end = instant_from_ticks(start.int64, type_ticks_per_second(type));
    // A day is longer or shorter when the clocks change in it.
    end->seconds = timestamp.has_time
                       ? end->seconds + seconds_in_last_field(text)
                       : time_zone_to_utc(zone, timestamp.instant.seconds + SECONDS_PER_DAY);
    return true;
}

static Status network_bounds(Str text, Arena *arena, Value *low, Value *high) {
    Network network;
    if (!network_parse(text, &network)) {
        return STATUS_BAD_DATA;
    }
    uint8_t *bytes;
    TRY_ALLOC(bytes = arena_alloc(arena, (size_t)2 * IP_BYTES));
    address_write(network.base, bytes);
    address_write(network.base | ~network.mask, bytes + IP_BYTES);
    low->str = (Str){(char *)bytes, IP_BYTES};
    high->str = (Str){(char *)bytes + IP_BYTES, IP_BYTES};
    return STATUS_OK;
}

static Status whole_number_bounds(Type type, Str text, Value *low, Value *high) {
    Value number;
    Type read = parse_int64(text, &number.int64)     ? TYPE_LONG
                : parse_uint64(text, &number.uint64) ? TYPE_UNSIGNED_LONG
                                                     : TYPE_DOUBLE;
    if (read == TYPE_DOUBLE && !parse_double(text, &number.real)) {
        return STATUS_BAD_DATA;
    }
    bool fits = value_convert_exactly(read, number, type, low);
    *high = fits ? *low : (Value){.uint64 = 0};
    *low = fits ? *low : (Value){.uint64 = 1};
    return STATUS_OK;
}

Status match_bounds(Type type, Str text, const TimeZone *zone, Arena *arena, Value *low,
                    Value *high) {
    if (type == TYPE_IP) {
        return network_bounds(text, arena, low, high);
    }
    if (type_in(type, TYPES_NUMERIC) && type != TYPE_DOUBLE) {
        return whole_number_bounds(type, text, low, high);
    }
    TRY(value_parse(type, text, zone, arena, low));
    *high = *low;
    Instant end;
    if (type_in(type, TYPES_INSTANT) && find_end(type, text, *low, zone, &end)) {
        bool fits = instant_to_ticks(end, type_ticks_per_second(type), &high->int64);
        high->int64 = fits ? high->int64 - 1 : INT64_MAX;
    }
    return STATUS_OK;
}
