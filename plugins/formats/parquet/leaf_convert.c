// Turns stored values into ES|QL's.
#include "leaf.h"

#include "base/base64.h"
#include "base/calendar.h"
#include "base/cpu.h"
#include "base/utf8.h"
#include "common/decimal.h"
#include "common/half.h"
#include "common/uuid.h"
#include "data/convert.h"

enum {
    JULIAN_DAY_OF_EPOCH = 2440588,
};

VECTORIZED(void, convert_narrow,
           (const Leaf *leaf, const char *restrict stored, size_t count, void *restrict values),
           (leaf, stored, count, values)) {
    int64_t factor = leaf->factor;
    switch (leaf->conversion) {
    case CONVERT_BOOLEAN:
        for (size_t i = 0; i < count; i++) {
            ((uint8_t *)values)[i] = load_u32(stored + i * 4) & 1;
        }
        break;
    case CONVERT_UNSIGNED_32:
        for (size_t i = 0; i < count; i++) {
            ((int64_t *)values)[i] = load_u32(stored + i * 4);
        }
        break;
    case CONVERT_FLOAT:
        for (size_t i = 0; i < count; i++) {
            float number;
            memcpy(&number, stored + i * 4, sizeof number);
            ((double *)values)[i] = number;
        }
        break;
    default:
        for (size_t i = 0; i < count; i++) {
            ((int64_t *)values)[i] = (int64_t)(int32_t)load_u32(stored + i * 4) * (int32_t)factor;
        }
    }
}

static Status convert_wide_ticks(const Leaf *leaf, const char *stored, size_t count,
                                 int64_t *values, Error *error) {
    bool overflowed = false;
    for (size_t i = 0; i < count; i++) {
        overflowed |=
            __builtin_mul_overflow((int64_t)load_u64(stored + i * 8), leaf->factor, &values[i]);
    }
    return overflowed ? FAIL(error, STATUS_BAD_DATA, "a time of day is out of range") : STATUS_OK;
}

// Nanoseconds into the day, then a Julian day.
static Instant int96_instant(const char *stored) {
    Instant instant = instant_from_ticks((int64_t)load_u64(stored), NANOS_PER_SECOND);
    int64_t days = (int64_t)(int32_t)load_u32(stored + 8) - JULIAN_DAY_OF_EPOCH;
    instant.seconds += days * SECONDS_PER_DAY;
    return instant;
}

static Status convert_int96(const Leaf *leaf, const char *stored, size_t count, int64_t *values,
                            Error *error) {
    int64_t ticks_per_second = type_ticks_per_second(leaf->type);
    for (size_t i = 0; i < count; i++) {
        if (!instant_to_ticks(int96_instant(stored + i * leaf->width), ticks_per_second,
                              &values[i])) {
            return FAIL(error,
                        leaf->type == TYPE_DATE_NANOS ? STATUS_SCHEMA_CHANGED : STATUS_BAD_DATA,
                        "an INT96 timestamp is out of the range of %s", type_name(leaf->type));
        }
    }
    return STATUS_OK;
}

static Str stored_bytes(const Leaf *leaf, const char *stored, size_t index) {
    return leaf->physical == PHYSICAL_BYTE_ARRAY ? ((const Str *)stored)[index]
                                                 : (Str){stored + index * leaf->width, leaf->width};
}

// Most decimals fit 64 bits, whatever room they are given. False if one of these does not.
static bool narrow_fixed_decimals(const char *stored, size_t width, size_t count, int64_t *values) {
    if (width <= 8) {
        for (size_t i = 0; i < count; i++) {
            values[i] =
                (int64_t)__builtin_bswap64(load_u64(stored + i * width)) >> (64 - 8 * width);
        }
        return true;
    }
    int64_t excess = width > 16;
    for (size_t i = 0; i < count && !excess; i++, stored += width) {
        values[i] = (int64_t)__builtin_bswap64(load_u64(stored + width - 8));
        int64_t high = (int64_t)__builtin_bswap64(load_u64(stored)) >> (128 - 8 * width);
        excess = high ^ values[i] >> 63;
    }
    return !excess;
}

// Takes at most DECIMAL_STEP values.
enum { DECIMAL_STEP = 512 };
static Status convert_some_decimals(const Leaf *leaf, const char *stored, size_t count,
                                    double *values, Error *error) {
    int64_t unscaled[DECIMAL_STEP];
    if (leaf->physical == PHYSICAL_INT32) {
        for (size_t i = 0; i < count; i++) {
            unscaled[i] = (int32_t)load_u32(stored + i * 4);
        }
    } else if (leaf->physical == PHYSICAL_BYTE_ARRAY ||
               !narrow_fixed_decimals(stored, leaf->width, count, unscaled)) {
        for (size_t i = 0; i < count; i++) {
            if (!decimal_from_bytes(stored_bytes(leaf, stored, i), leaf->scale, &values[i])) {
                return FAIL(error, STATUS_BAD_DATA, "a decimal is longer than %d bytes",
                            DECIMAL_MAX_BYTES);
            }
        }
        return STATUS_OK;
    }
    decimals_from_int64(unscaled, count, leaf->scale, values);
    return STATUS_OK;
}

static Status convert_decimals(const Leaf *leaf, const char *stored, size_t count, double *values,
                               Error *error) {
    if (leaf->physical == PHYSICAL_INT64) {
        decimals_from_int64(stored, count, leaf->scale, values);
        return STATUS_OK;
    }
    for (size_t i = 0; i < count; i += DECIMAL_STEP) {
        TRY(convert_some_decimals(leaf, stored + i * leaf->width, MIN(count - i, DECIMAL_STEP),
                                  values + i, error));
    }
    return STATUS_OK;
}

static Status convert_to_new_text(const Leaf *leaf, const char *stored, size_t count, Arena *arena,
                                  Str *values) {
    for (size_t i = 0; i < count; i++) {
        Str bytes = stored_bytes(leaf, stored, i);
        char *text;
        if (leaf->conversion == CONVERT_BASE64) {
            TRY_ALLOC(text = arena_bytes(arena, base64_encoded_length(bytes.length)));
            values[i] = (Str){text, base64_encode(bytes, text)};
        } else if (leaf->conversion == CONVERT_UUID) {
            TRY_ALLOC(text = arena_bytes(arena, UUID_TEXT_SIZE));
            values[i] = (Str){text, uuid_format(bytes, text)};
        } else {
            TRY_ALLOC(text = arena_bytes(arena, INSTANT_TEXT_MAX));
            values[i] = (Str){text, format_instant(int96_instant(bytes.data), 9, text)};
        }
    }
    return STATUS_OK;
}

static Status convert_by_parsing(const Leaf *leaf, const Str *texts, size_t count, Arena *arena,
                                 Str *values, Error *error) {
    for (size_t i = 0; i < count; i++) {
        Value value;
        Status status = value_parse(leaf->type, texts[i], NULL, arena, &value);
        if (status) {
            return FAIL(error, status, "the file calls this column %s, but it holds \"%.*s\"",
                        type_name(leaf->type), STR_ARGS(utf8_truncate(texts[i], 80)));
        }
        values[i] = value.str;
    }
    return STATUS_OK;
}

Status leaf_convert(const Leaf *leaf, const void *stored, size_t count, Arena *arena, void *values,
                    Error *error) {
    switch (leaf->conversion) {
    case CONVERT_NONE:
        memcpy(values, stored, count * leaf->width);
        return STATUS_OK;
    case CONVERT_NULL:
        memset(values, 0, count);
        return STATUS_OK;
    case CONVERT_INT96:
        return convert_int96(leaf, stored, count, values, error);
    case CONVERT_DECIMAL:
        return convert_decimals(leaf, stored, count, values, error);
    case CONVERT_FLOAT16:
        for (size_t i = 0; i < count; i++) {
            ((double *)values)[i] =
                half_to_double((uint16_t)load_u32((const char *)stored + i * 2));
        }
        return STATUS_OK;
    case CONVERT_FIXED_TEXT:
        for (size_t i = 0; i < count; i++) {
            ((Str *)values)[i] = stored_bytes(leaf, stored, i);
        }
        return STATUS_OK;
    case CONVERT_INT96_TO_TEXT:
    case CONVERT_BASE64:
    case CONVERT_UUID:
        return convert_to_new_text(leaf, stored, count, arena, values);
    case CONVERT_PARSE:
        return convert_by_parsing(leaf, stored, count, arena, values, error);
    default:
        if (leaf->physical == PHYSICAL_INT64) {
            return convert_wide_ticks(leaf, stored, count, values, error);
        }
        convert_narrow(leaf, stored, count, values);
        return STATUS_OK;
    }
}
