// A leaf of the schema: how its values are stored, and how they become ES|QL's.
//
// Decoders hand over "stored" values, an array of `width` bytes each, aligned or not: PLAIN's
// layout, except that a byte array is a Str and a boolean a uint32_t.
#pragma once

#include "esqlake/plugin.h"
#include "metadata.h"

typedef enum {
    CONVERT_NONE,
    CONVERT_NULL,
    CONVERT_BOOLEAN,
    CONVERT_UNSIGNED_32,
    CONVERT_TICKS, // times `factor`
    CONVERT_INT96,
    CONVERT_INT96_TO_TEXT,
    CONVERT_FLOAT16,
    CONVERT_FLOAT,
    CONVERT_DECIMAL,
    CONVERT_FIXED_TEXT,
    CONVERT_BASE64,
    CONVERT_UUID,
    CONVERT_PARSE, // text, as the cast to `type` reads it
} Conversion;

typedef struct {
    Str column_name;
    PhysicalType physical;
    uint32_t width;
    uint8_t max_definition;
    uint8_t max_repetition;
    ColumnOrder order;
    bool is_unsigned;

    Type type;
    Conversion conversion;
    int64_t factor;
    int scale;
} Leaf;

static inline bool leaf_is_binary(const Leaf *leaf) {
    return leaf->physical == PHYSICAL_BYTE_ARRAY || leaf->physical == PHYSICAL_FIXED_LEN_BYTE_ARRAY;
}

// Sets how the leaf is stored and converted. An annotation that does not suit it is ignored.
MUST_USE Status leaf_choose_type(Leaf *leaf, const SchemaElement *element, bool binary_as_string,
                                 Error *error);

void leaf_read_as(Leaf *leaf, ReadAs wish);

// Fills in `values`, an array of the leaf's type. `arena` is used only for new text. An INT96 that
// does not fit date_nanos is STATUS_SCHEMA_CHANGED.
MUST_USE Status leaf_convert(const Leaf *leaf, const void *stored, size_t count, Arena *arena,
                             void *values, Error *error);
