#include "partition.h"

#include <math.h>

#include "base/calendar.h"
#include "base/number.h"
#include "common/decimal.h"

enum { EPOCH_YEAR = 1970, SECONDS_PER_HOUR = 3600, MICROS_PER_SECOND = 1000000 };

// ---- Specs

static PartitionField parse_field(const json_t *json) {
    static const char *const names[] = {
        [TRANSFORM_VOID] = "void",     [TRANSFORM_IDENTITY] = "identity",
        [TRANSFORM_BUCKET] = "bucket", [TRANSFORM_TRUNCATE] = "truncate",
        [TRANSFORM_YEAR] = "year",     [TRANSFORM_MONTH] = "month",
        [TRANSFORM_DAY] = "day",       [TRANSFORM_HOUR] = "hour"};
    PartitionField field = {.source_id = json_integer_at(json, "source-id", -1)};
    Str rest = json_str_at(json, "transform"), name = STR_EMPTY, width;
    bool has_width = str_split(&rest, '[', &name) && str_split(&rest, ']', &width) &&
                     parse_int64(width, &field.width) && field.width > 0;
    for (Transform each = TRANSFORM_VOID; each < COUNT_OF(names); each++) {
        if (str_is(name, names[each]) &&
            has_width == (each == TRANSFORM_BUCKET || each == TRANSFORM_TRUNCATE)) {
            field.transform = each;
        }
    }
    return field;
}

Status spec_parse(int64_t id, const json_t *fields, Arena *arena, Spec *spec) {
    *spec = (Spec){.id = id};
    for (size_t i = 0; i < json_array_size(fields); i++) {
        PartitionField field = parse_field(json_array_get(fields, i));
        spec->is_partitioned |= field.transform != TRANSFORM_VOID;
        TRY(LIST_PUSH(arena, &spec->fields, field));
    }
    return STATUS_OK;
}

// ---- Bounds

void bounds_narrow(ColumnStatistics *known, Type type, Value min, Value max) {
    if ((type == TYPE_DOUBLE && (isnan(min.real) || isnan(max.real))) ||
        value_compare(type, min, max) > 0) {
        return;
    }
    if (!known->has_bounds || value_compare(type, min, known->min) > 0) {
        known->min = min;
    }
    if (!known->has_bounds || value_compare(type, max, known->max) < 0) {
        known->max = max;
    }
    known->has_bounds = true;
}

static int64_t clamp(__int128_t value, int64_t least, int64_t most) {
    return (int64_t)MAX(least, MIN(value, most));
}

// In seconds since the epoch.
static int64_t period_start(Transform transform, int64_t period) {
    if (transform == TRANSFORM_HOUR || transform == TRANSFORM_DAY) {
        return period * (transform == TRANSFORM_HOUR ? SECONDS_PER_HOUR : SECONDS_PER_DAY);
    }
    int64_t months = transform == TRANSFORM_YEAR ? period * 12 : period;
    CivilDate date = {EPOCH_YEAR + floor_divide(months, 12), (int)floor_modulo(months, 12) + 1, 1};
    return days_from_civil(date) * SECONDS_PER_DAY;
}

static void describe_periods(Transform transform, Type type, const PartitionRange *range,
                             ColumnStatistics *known) {
    int64_t first, last;
    if (!type_in(type, TYPES_INSTANT) || !integer_from_bytes(range->lower, &first) ||
        !integer_from_bytes(range->upper, &last) || first != (int32_t)first ||
        last != (int32_t)last) {
        return;
    }
    // Old writers put times before 1970 one period too late.
    first -= first <= 0;
    __int128_t ticks = type_ticks_per_second(type);
    Value min = {.int64 = clamp(period_start(transform, first) * ticks, INT64_MIN, INT64_MAX)};
    Value max = {.int64 =
                     clamp(period_start(transform, last + 1) * ticks - 1, INT64_MIN, INT64_MAX)};
    bounds_narrow(known, type, min, max);
}

static Status describe_truncated(int64_t width, const StoredType *source,
                                 const PartitionRange *range, Arena *arena,
                                 ColumnStatistics *known) {
    int64_t low, high;
    __int128_t least, most;
    Value min = {.str = range->lower}, max;
    if (source->kind == KIND_STRING) {
        // No text has a byte as high as this one.
        char *above;
        TRY_ALLOC(above = arena_bytes(arena, range->upper.length + 1));
        *(char *)mempcpy(above, range->upper.data, range->upper.length) = '\xFF';
        max.str = (Str){above, range->upper.length + 1};
    } else if (source->kind == KIND_DECIMAL && unscaled_from_bytes(range->lower, &least) &&
               unscaled_from_bytes(range->upper, &most) &&
               !__builtin_add_overflow(most, width - 1, &most)) {
        min.real = decimal_to_double(least, source->scale);
        max.real = decimal_to_double(most, source->scale);
    } else if ((source->kind == KIND_INT || source->kind == KIND_LONG) &&
               integer_from_bytes(range->lower, &low) && integer_from_bytes(range->upper, &high)) {
        // Truncating the lowest numbers wraps round to the highest, which then tell nothing.
        if (high > (range->upper.length == 4 ? INT32_MAX : INT64_MAX) - width) {
            return STATUS_OK;
        }
        high += width - 1;
        min = source->kind == KIND_INT ? (Value){.int32 = (int32_t)low} : (Value){.int64 = low};
        max = source->kind == KIND_INT ? (Value){.int32 = (int32_t)high} : (Value){.int64 = high};
    } else {
        return STATUS_OK;
    }
    bounds_narrow(known, source->type, min, max);
    return STATUS_OK;
}

static Status describe_identity(const StoredType *source, const PartitionRange *range, Arena *arena,
                                ColumnStatistics *known) {
    // These do not sort as their text does.
    bool is_one_value = str_equal(range->lower, range->upper);
    if ((source->kind == KIND_UUID || source->kind == KIND_BINARY) && !is_one_value) {
        return STATUS_OK;
    }
    Value min, max;
    Status status = value_from_bytes(source, range->lower, arena, &min);
    status = status ? status : value_from_bytes(source, range->upper, arena, &max);
    if (!status) {
        bounds_narrow(known, source->type, min, max);
        known->exact = known->has_bounds && is_one_value;
        known->nan_count = known->has_bounds && !range->may_be_nan ? 0 : known->nan_count;
    }
    return status == STATUS_BAD_DATA ? STATUS_OK : status;
}

Status partition_describe(const PartitionField *field, const StoredType *source,
                          const PartitionRange *range, int64_t rows, Arena *arena,
                          ColumnStatistics *known) {
    if (field->transform <= TRANSFORM_VOID) {
        return STATUS_OK;
    }
    known->null_count = range->is_null ? rows : range->may_be_null ? known->null_count : 0;
    if (!range->lower.data || !range->upper.data || field->transform == TRANSFORM_BUCKET) {
        return STATUS_OK;
    }
    if (field->transform == TRANSFORM_IDENTITY) {
        return describe_identity(source, range, arena, known);
    }
    if (field->transform == TRANSFORM_TRUNCATE) {
        return describe_truncated(field->width, source, range, arena, known);
    }
    describe_periods(field->transform, source->type, range, known);
    return STATUS_OK;
}

// ---- Buckets

static uint32_t rotate_left(uint32_t word, unsigned bits) {
    return word << bits | word >> (32 - bits);
}

static uint32_t murmur_scramble(uint32_t word) {
    return rotate_left(word * 0xCC9E2D51, 15) * 0x1B873593;
}

// MurmurHash3, the 32-bit x86 variant, from the seed 0.
static uint32_t murmur3(Str bytes) {
    uint32_t hash = 0, tail = 0;
    size_t whole = bytes.length / 4 * 4;
    for (size_t i = 0; i < whole; i += 4) {
        hash = rotate_left(hash ^ murmur_scramble(load_u32(bytes.data + i)), 13) * 5 + 0xE6546B64;
    }
    memcpy(&tail, bytes.data + whole, bytes.length - whole);
    hash ^= murmur_scramble(tail) ^ (uint32_t)bytes.length;
    hash = (hash ^ hash >> 16) * 0x85EBCA6B;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35;
    return hash ^ hash >> 16;
}

// STATUS_BAD_DATA where the stored value cannot be told from this one.
static Status hash_value(const StoredType *source, Value value, Arena *arena, uint32_t *hash) {
    int64_t number = 0;
    Str bytes = {(const char *)&number, sizeof number};
    int64_t ticks = type_ticks_per_second(source->type);
    switch (source->kind) {
    case KIND_INT:
        number = value.int32;
        break;
    case KIND_LONG:
        number = value.int64;
        break;
    case KIND_DATE:
        number = floor_divide(value.int64, SECONDS_PER_DAY * ticks);
        break;
    case KIND_TIME:
    case KIND_TIMESTAMP:
    case KIND_TIMESTAMP_NS:
        number = floor_divide(value.int64, ticks / MICROS_PER_SECOND);
        break;
    case KIND_DECIMAL: {
        double unscaled = round(value.real * pow(10, source->scale));
        if (!(fabs(unscaled) < DECIMAL_DISTINCT_LIMIT)) {
            return STATUS_BAD_DATA;
        }
        number = (int64_t)__builtin_bswap64((uint64_t)(int64_t)unscaled);
        bytes = unscaled_shortest(bytes);
        break;
    }
    case KIND_STRING:
        bytes = value.str;
        break;
    case KIND_UUID:
    case KIND_BINARY:
        TRY(bytes_from_text(source->kind, value.str, arena, &bytes));
        break;
    default:
        return STATUS_BAD_DATA;
    }
    *hash = murmur3(bytes);
    return STATUS_OK;
}

Status partition_may_hold(const PartitionField *field, const StoredType *source,
                          const PartitionRange *range, Value value, Arena *arena, bool *possible) {
    int64_t first, last;
    uint32_t hash;
    *possible = true;
    if (field->transform != TRANSFORM_BUCKET || !integer_from_bytes(range->lower, &first) ||
        !integer_from_bytes(range->upper, &last)) {
        return STATUS_OK;
    }
    Status status = hash_value(source, value, arena, &hash);
    if (!status) {
        int64_t bucket = (hash & INT32_MAX) % field->width;
        *possible = bucket >= first && bucket <= last;
    }
    return status == STATUS_BAD_DATA ? STATUS_OK : status;
}
