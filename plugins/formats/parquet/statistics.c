// Decides which bounds hold, and which of those are exact.
#include "statistics.h"

#include <math.h>

// Arrow's writer compared the bytes of decimals as signed until its version 4.
static bool misorders_decimals(Str writer) {
    return str_starts_with(writer, STR("parquet-cpp version")) ||
           str_starts_with(writer, STR("parquet-cpp-arrow version 3."));
}

static bool bounds_are_ordered(const ParquetFile *file, const Leaf *leaf,
                               const StoredStatistics *stored) {
    if (leaf->order > COLUMN_ORDER_IEEE_754) {
        return false;
    }
    // All writers agree on the order of signed numbers, and on bounds that are one value.
    if ((!leaf_is_binary(leaf) && !leaf->is_unsigned) || str_equal(stored->min, stored->max)) {
        return true;
    }
    return !stored->legacy && leaf->order != COLUMN_ORDER_NONE &&
           !(leaf->conversion == CONVERT_DECIMAL && misorders_decimals(file->writer));
}

static bool decode_bound(const Leaf *leaf, Str bytes, Value *value) {
    if (!bytes.data) {
        return false;
    }
    Error ignored;
    switch (leaf->conversion) {
    case CONVERT_BOOLEAN:
        value->boolean = bytes.data[0] & 1;
        return bytes.length == 1;
    case CONVERT_FIXED_TEXT:
        value->str = bytes;
        return true;
    case CONVERT_NONE:
    case CONVERT_UNSIGNED_32:
    case CONVERT_TICKS:
    case CONVERT_FLOAT16:
    case CONVERT_FLOAT:
    case CONVERT_DECIMAL:
        if (leaf->physical == PHYSICAL_BYTE_ARRAY) {
            return !leaf_convert(leaf, &bytes, 1, NULL, value, &ignored);
        }
        return bytes.length == leaf->width &&
               !leaf_convert(leaf, bytes.data, 1, NULL, value, &ignored);
    default:
        return false; // it would take new text, or sort otherwise than it is stored
    }
}

static void interpret_bounds(const Leaf *leaf, const StoredStatistics *stored,
                             ColumnStatistics *known) {
    if (!decode_bound(leaf, stored->min, &known->min) ||
        !decode_bound(leaf, stored->max, &known->max) ||
        value_compare(leaf->type, known->min, known->max) > 0) {
        return;
    }
    known->has_bounds = true;
    // Writers may shorten strings, and did so before they could say it.
    known->exact = type_storage(leaf->type) == STORAGE_STR ? stored->exactness == EXACTNESS_EXACT
                                                           : stored->exactness != EXACTNESS_LOOSE;
    if (leaf->type == TYPE_DOUBLE && leaf->conversion != CONVERT_DECIMAL) {
        known->has_bounds = !isnan(known->min.real) && !isnan(known->max.real);
        // A zero bound does not tell which zero occurs.
        known->exact &= known->has_bounds && known->min.real != 0 && known->max.real != 0;
    }
}

static int64_t checked_count(int64_t count, int64_t rows) {
    return count >= 0 && count <= rows ? count : COUNT_UNKNOWN;
}

ColumnStatistics statistics_interpret(const ParquetFile *file, const Leaf *leaf,
                                      const StoredStatistics *stored, int64_t rows) {
    if (leaf->type == TYPE_NULL) {
        return statistics_of_constant(TYPE_NULL, NULL, rows);
    }
    ColumnStatistics known = STATISTICS_UNKNOWN;
    known.multivalued = leaf->max_repetition > 0;
    // In a list, nulls are counted by the element.
    if (!known.multivalued) {
        known.null_count = leaf->max_definition ? checked_count(stored->null_count, rows) : 0;
    }
    bool can_be_nan = leaf->type == TYPE_DOUBLE && leaf->conversion != CONVERT_DECIMAL;
    known.nan_count = can_be_nan ? checked_count(stored->nan_count, rows) : 0;
    if (known.null_count != rows && bounds_are_ordered(file, leaf, stored)) {
        interpret_bounds(leaf, stored, &known);
    }
    return known;
}

void row_group_describe(const RowGroup *group, uint32_t column, ColumnStatistics *known) {
    const Layout *layout = &group->file->layout;
    const Leaf *leaf = layout_leaf_of(layout, column);
    ColumnChunk chunk;
    Error ignored; // reading the chunk reports it
    known->multivalued = layout->schema.items[column].multivalued;
    if (leaf && !row_group_chunk(group, leaf, &chunk, &ignored)) {
        *known = statistics_interpret(group->file, leaf, &chunk.statistics, group->rows);
    }
}
