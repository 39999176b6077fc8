// Chooses a leaf's ES|QL type from its physical type and annotation.
#include "leaf.h"

#include "base/calendar.h"
#include "common/uuid.h"

enum {
    INT96_SIZE = 12,
    FLOAT16_SIZE = 2,
};

static void choose(Leaf *leaf, Type type, Conversion conversion) {
    leaf->type = type;
    leaf->conversion = conversion;
}

static void choose_for_integer(Leaf *leaf, Annotation annotation) {
    static const Type instants[] = {[TIME_UNIT_MILLIS] = TYPE_DATE,
                                    [TIME_UNIT_MICROS] = TYPE_DATE_MICROS,
                                    [TIME_UNIT_NANOS] = TYPE_DATE_NANOS};
    static const int64_t nanos_per_tick[] = {
        [TIME_UNIT_MILLIS] = 1000000, [TIME_UNIT_MICROS] = 1000, [TIME_UNIT_NANOS] = 1};
    bool is_wide = leaf->physical == PHYSICAL_INT64;
    bool has_unit = annotation.unit >= TIME_UNIT_MILLIS && annotation.unit <= TIME_UNIT_NANOS;
    leaf->is_unsigned = annotation.is_unsigned;
    if (annotation.type == LOGICAL_DECIMAL) {
        choose(leaf, TYPE_DOUBLE, CONVERT_DECIMAL);
    } else if (annotation.type == LOGICAL_DATE && !is_wide) {
        choose(leaf, TYPE_DATE, CONVERT_TICKS);
        leaf->factor = SECONDS_PER_DAY * type_ticks_per_second(TYPE_DATE);
    } else if (annotation.type == LOGICAL_TIME && has_unit) {
        choose(leaf, TYPE_TIME, CONVERT_TICKS);
        leaf->factor = nanos_per_tick[annotation.unit];
    } else if (annotation.type == LOGICAL_TIMESTAMP && has_unit && is_wide) {
        choose(leaf, instants[annotation.unit], CONVERT_NONE);
    } else if (is_wide) {
        choose(leaf, annotation.is_unsigned ? TYPE_UNSIGNED_LONG : TYPE_LONG, CONVERT_NONE);
    } else if (annotation.is_unsigned && annotation.bits >= 32) {
        choose(leaf, TYPE_LONG, CONVERT_UNSIGNED_32);
    } else {
        choose(leaf, TYPE_INTEGER, CONVERT_NONE);
    }
}

static void choose_for_binary(Leaf *leaf, LogicalType logical, bool binary_as_string) {
    bool is_fixed = leaf->physical == PHYSICAL_FIXED_LEN_BYTE_ARRAY;
    if (logical == LOGICAL_DECIMAL) {
        choose(leaf, TYPE_DOUBLE, CONVERT_DECIMAL);
    } else if (logical == LOGICAL_UUID && is_fixed && leaf->width == UUID_SIZE) {
        choose(leaf, TYPE_KEYWORD, CONVERT_UUID);
    } else if (logical == LOGICAL_FLOAT16 && is_fixed && leaf->width == FLOAT16_SIZE) {
        choose(leaf, TYPE_DOUBLE, CONVERT_FLOAT16);
    } else if (logical == LOGICAL_STRING || logical == LOGICAL_ENUM || logical == LOGICAL_JSON ||
               (logical == LOGICAL_NONE && binary_as_string)) {
        choose(leaf, TYPE_KEYWORD, is_fixed ? CONVERT_FIXED_TEXT : CONVERT_NONE);
    } else {
        choose(leaf, TYPE_KEYWORD, CONVERT_BASE64);
    }
}

void leaf_read_as(Leaf *leaf, ReadAs wish) {
    bool is_bytes = leaf_is_binary(leaf) && type_storage(leaf->type) == STORAGE_STR;
    if (is_bytes && (wish == READ_AS_TEXT || wish == READ_AS_BASE64)) {
        choose_for_binary(leaf, LOGICAL_NONE, wish == READ_AS_TEXT);
    } else if (wish == READ_AS_UUID && leaf->conversion == CONVERT_BASE64) {
        choose_for_binary(leaf, LOGICAL_UUID, false);
    } else if (wish == READ_AS_MICROS && leaf->conversion == CONVERT_INT96) {
        leaf->type = TYPE_DATE_MICROS;
    } else if (wish == READ_AS_TIME && leaf->type == TYPE_LONG &&
               leaf->physical == PHYSICAL_INT64) {
        choose_for_integer(leaf, (Annotation){.type = LOGICAL_TIME, .unit = TIME_UNIT_MICROS});
    }
}

Status leaf_choose_type(Leaf *leaf, const SchemaElement *element, bool binary_as_string,
                        Error *error) {
    static const uint32_t widths[PHYSICAL_COUNT] = {
        [PHYSICAL_BOOLEAN] = sizeof(uint32_t), [PHYSICAL_INT32] = sizeof(int32_t),
        [PHYSICAL_INT64] = sizeof(int64_t),    [PHYSICAL_INT96] = INT96_SIZE,
        [PHYSICAL_FLOAT] = sizeof(float),      [PHYSICAL_DOUBLE] = sizeof(double),
        [PHYSICAL_BYTE_ARRAY] = sizeof(Str)};
    bool is_fixed = element->physical == PHYSICAL_FIXED_LEN_BYTE_ARRAY;
    if (element->physical >= PHYSICAL_COUNT || (is_fixed && element->length <= 0)) {
        return FAIL(error, STATUS_BAD_DATA, "the schema gives field \"%.*s\" no valid type",
                    STR_ARGS(element->name));
    }
    leaf->physical = element->physical;
    leaf->width = is_fixed ? (uint32_t)element->length : widths[element->physical];
    leaf->scale = element->annotation.scale;
    switch (leaf->physical) {
    case PHYSICAL_BOOLEAN:
        choose(leaf, TYPE_BOOLEAN, CONVERT_BOOLEAN);
        break;
    case PHYSICAL_INT32:
    case PHYSICAL_INT64:
        choose_for_integer(leaf, element->annotation);
        break;
    case PHYSICAL_INT96:
        choose(leaf, TYPE_DATE_NANOS, CONVERT_INT96);
        break;
    case PHYSICAL_FLOAT:
        choose(leaf, TYPE_DOUBLE, CONVERT_FLOAT);
        break;
    case PHYSICAL_DOUBLE:
        choose(leaf, TYPE_DOUBLE, CONVERT_NONE);
        break;
    default:
        choose_for_binary(leaf, element->annotation.type, binary_as_string);
    }
    if (element->annotation.type == LOGICAL_NULL) {
        choose(leaf, TYPE_NULL, CONVERT_NULL);
    }
    return STATUS_OK;
}
