#include "column_writer.h"

#include <libdeflate.h>
#include <math.h>

#include "data/export.h"
#include "encodings.h"
#include "thrift_writer.h"

enum {
    PAGE_LEVELS = 64 << 10,
    PAGE_BYTES = 512 << 10,
    MAX_PAGE_BYTES = 1500 << 20, // so that its size fits 31 bits, however badly it compresses
    MAX_DICTIONARY_BYTES = 8 << 20,
    // Enough values that a set which is worth a dictionary shows some repeats.
    DICTIONARY_TRIAL_VALUES = 16 << 10,
    SMALL_DICTIONARY = 256,      // kept whatever its size on disk, since it makes reading faster
    COMPRESSED_DOUBLE_BITS = 36, // typical of measurements and prices
    LIST_ITEM_DEFINITION = 3
};

static bool is_integer(Type type) {
    Storage storage = type_storage(type);
    return storage == STORAGE_INT32 || storage == STORAGE_INT64 || storage == STORAGE_UINT64;
}

Encoding direct_encoding(Type type) {
    return is_integer(type) ? ENCODING_DELTA_BINARY_PACKED : ENCODING_PLAIN;
}

void column_writer_init(ColumnWriter *column, Field field, Budget *budget) {
    Buffer empty = {.budget = budget};
    *column = (ColumnWriter){.field = field,
                             .dictionary_page = empty,
                             .data_pages = empty,
                             .bounds = {.min = empty, .max = empty},
                             .coded = type_storage(field.type) != STORAGE_BOOL,
                             .next_review = DICTIONARY_TRIAL_VALUES,
                             .definitions = empty,
                             .repetitions = empty,
                             .values = empty};
    value_table_init(&column->dictionary, budget);
}

static void free_work(ColumnWriter *column) {
    value_table_free(&column->dictionary);
    buffer_free(&column->definitions);
    buffer_free(&column->repetitions);
    buffer_free(&column->values);
}

void column_writer_free(ColumnWriter *column) {
    free_work(column);
    buffer_free(&column->dictionary_page);
    buffer_free(&column->data_pages);
    buffer_free(&column->bounds.min);
    buffer_free(&column->bounds.max);
}

size_t column_writer_size(const ColumnWriter *column) {
    return column->dictionary_page.length + column->data_pages.length + column->values.length +
           column->dictionary.plain.length + column->dictionary.capacity * sizeof(ValueSlot) +
           column->definitions.length + column->repetitions.length;
}

// ---- Pages

static Status append_page(ColumnWriter *column, PageType type, Encoding encoding, size_t count,
                          Str bytes, Compressor *compressor, Error *error) {
    if (bytes.length > MAX_PAGE_BYTES) {
        return FAIL(error, STATUS_BAD_DATA,
                    "column [%.*s] has too much in %d rows for a Parquet page",
                    STR_ARGS(column->field.name), PAGE_ROWS);
    }
    Str stored;
    bool is_text = encoding == ENCODING_PLAIN && type_in(column->field.type, TYPES_STRING);
    TRY(compressor_run(compressor, bytes, is_text, &stored));
    Buffer *out = type == PAGE_TYPE_DATA ? &column->data_pages : &column->dictionary_page;
    size_t start = out->length;
    ThriftWriter header = {.out = out};
    thrift_begin_struct(&header, THRIFT_ITEM);
    thrift_put_i32(&header, 1, type);
    thrift_put_i32(&header, 2, (int32_t)bytes.length);
    thrift_put_i32(&header, 3, (int32_t)stored.length);
    thrift_put_i32(&header, 4, (int32_t)libdeflate_crc32(0, stored.data, stored.length));
    thrift_begin_struct(&header, type == PAGE_TYPE_DATA ? 5 : 7);
    thrift_put_i32(&header, 1, (int32_t)count);
    thrift_put_i32(&header, 2, encoding);
    if (type == PAGE_TYPE_DATA) {
        thrift_put_i32(&header, 3, ENCODING_RLE);
        thrift_put_i32(&header, 4, ENCODING_RLE);
    }
    thrift_end_struct(&header);
    thrift_end_struct(&header);
    TRY(header.status);
    column->uncompressed_size += (int64_t)(out->length - start + bytes.length);
    return buffer_append_str(out, stored);
}

static Status encode_levels(Buffer *page, const Buffer *levels, size_t count, unsigned bits) {
    size_t start = page->length + sizeof(uint32_t);
    TRY(buffer_append(page, &(uint32_t){0}, sizeof(uint32_t)));
    TRY(levels->length ? encode_hybrid(page, (const uint32_t *)levels->data, count, bits)
                       : encode_run(page, 1, count, bits));
    uint32_t length = (uint32_t)(page->length - start);
    memcpy(page->data + start - sizeof length, &length, sizeof length);
    return STATUS_OK;
}

static int64_t count_nans(const double *values, const uint32_t *codes, size_t count) {
    int64_t nans = 0;
    for (size_t i = 0; i < count; i++) {
        nans += isnan(values[codes ? codes[i] : i]) != 0;
    }
    return nans;
}

static Status encode_values(ColumnWriter *column, Buffer *page) {
    Type type = column->field.type;
    const void *values = buffer_str(&column->values).data;
    size_t count = column->page_values;
    if (type == TYPE_DOUBLE) {
        column->bounds.nan_count +=
            column->coded ? count_nans((const double *)column->dictionary.plain.data, values, count)
                          : count_nans(values, NULL, count);
    }
    if (column->coded) {
        uint8_t bits = (uint8_t)bits_needed(MAX(column->dictionary.count, 2) - 1);
        TRY(buffer_append(page, &bits, 1));
        return encode_hybrid(page, values, count, bits);
    }
    TRY(bounds_widen(&column->bounds, type_storage(type), buffer_str(&column->values)));
    return is_integer(type)       ? encode_deltas(page, values, count, type_width(type))
           : type == TYPE_BOOLEAN ? encode_booleans(page, values, count)
                                  : buffer_append_str(page, buffer_str(&column->values));
}

static Status end_page(ColumnWriter *column, Compressor *compressor, Error *error) {
    size_t levels = column->page_levels;
    if (!levels) {
        return STATUS_OK;
    }
    Buffer *page = &compressor->page;
    page->length = 0;
    if (column->field.multivalued) {
        TRY(encode_levels(page, &column->repetitions, levels, 1));
    }
    TRY(encode_levels(page, &column->definitions, levels, column->field.multivalued ? 2 : 1));
    TRY(encode_values(column, page));
    (*(column->coded ? &column->coded_pages : &column->other_pages))++;
    column->level_count += (int64_t)levels;
    column->null_count += (int64_t)(levels - column->page_values);
    column->page_levels = column->page_values = 0;
    column->definitions.length = column->repetitions.length = column->values.length = 0;
    return append_page(column, PAGE_TYPE_DATA,
                       column->coded ? ENCODING_RLE_DICTIONARY
                                     : direct_encoding(column->field.type),
                       levels, buffer_str(page), compressor, error);
}

// ---- The dictionary

// Ends the coded pages. Any later ones hold their values themselves.
static Status close_dictionary(ColumnWriter *column, Compressor *compressor, Error *error) {
    Str entries = buffer_str(&column->dictionary.plain);
    TRY(end_page(column, compressor, error));
    TRY(bounds_widen(&column->bounds, type_storage(column->field.type), entries));
    TRY(append_page(column, PAGE_TYPE_DICTIONARY, ENCODING_PLAIN, column->dictionary.count, entries,
                    compressor, error));
    column->coded = false;
    value_table_free(&column->dictionary);
    return STATUS_OK;
}

// While no page is out, the column can be as if there had never been a dictionary.
static Status undo_dictionary(ColumnWriter *column, Arena *scratch) {
    const Vector *entries;
    TRY_ALLOC(entries = value_table_entries(&column->dictionary, column->field.type, scratch));
    Buffer codes = column->values;
    column->values = (Buffer){.budget = codes.budget};
    Status status =
        plain_append(&column->values, entries,
                     (Selection){(uint32_t *)codes.data, (uint32_t)column->page_values});
    buffer_free(&codes);
    column->coded = false;
    value_table_free(&column->dictionary);
    return status;
}

// What a number would take without a dictionary, judging by the entries.
static Status estimate_direct_bits(const ColumnWriter *column, Buffer *room, double *bits) {
    const ValueTable *table = &column->dictionary;
    *bits = COMPRESSED_DOUBLE_BITS;
    if (is_integer(column->field.type)) {
        room->length = 0;
        TRY(encode_deltas(room, table->plain.data, table->count, type_width(column->field.type)));
        *bits = 8.0 * (double)room->length / table->count;
    }
    return STATUS_OK;
}

static Status judge_dictionary(const ColumnWriter *column, bool last, Buffer *room, bool *pays) {
    uint32_t entries = column->dictionary.count;
    double new_share = (double)entries / (double)MAX(column->coded_values, 1);
    if (!last && column->next_review == DICTIONARY_TRIAL_VALUES) {
        // Repeats get more common as a dictionary fills: this is about the share from here on.
        new_share *= new_share;
    }
    if (type_storage(column->field.type) == STORAGE_STR || entries <= SMALL_DICTIONARY) {
        *pays = entries && new_share < 0.9;
        return STATUS_OK;
    }
    double direct_bits;
    TRY(estimate_direct_bits(column, room, &direct_bits));
    *pays = bits_needed(entries) + new_share * direct_bits < direct_bits;
    return STATUS_OK;
}

// Looks again each time the values have doubled.
static Status review_dictionary(ColumnWriter *column, bool last, Compressor *compressor,
                                Arena *scratch, Error *error) {
    bool full = column->dictionary.plain.length > MAX_DICTIONARY_BYTES;
    if (!last && !full && column->coded_values < column->next_review) {
        return STATUS_OK;
    }
    bool pays;
    TRY(judge_dictionary(column, last, &compressor->page, &pays));
    column->next_review = 2 * column->coded_values;
    if (!pays && !column->coded_pages) {
        return undo_dictionary(column, scratch);
    }
    return last || full || !pays ? close_dictionary(column, compressor, error) : STATUS_OK;
}

// ---- Rows

static Status extend_words(Buffer *words, size_t count, uint32_t **added) {
    TRY(buffer_reserve(words, count * sizeof(uint32_t)));
    *added = (uint32_t *)(words->data + words->length);
    words->length += count * sizeof(uint32_t);
    return STATUS_OK;
}

// These two add the levels, and give the positions of the values in the vector's owner.

static Status add_list_levels(ColumnWriter *column, const Vector *vector, Arena *scratch,
                              Selection *values) {
    size_t levels = 0;
    for (uint32_t row = 0; row < vector->rows; row++) {
        levels += MAX(vector_cell(vector, row).count, 1);
    }
    uint32_t *positions;
    uint32_t *definitions;
    uint32_t *repetitions;
    TRY_ALLOC(positions = levels < INT32_MAX / 2 ? ARENA_ARRAY(scratch, uint32_t, levels) : NULL);
    TRY(extend_words(&column->definitions, levels, &definitions));
    TRY(extend_words(&column->repetitions, levels, &repetitions));
    uint32_t count = 0;
    for (uint32_t row = 0; row < vector->rows; row++) {
        Cell cell = vector_cell(vector, row);
        for (uint32_t i = 0; i < MAX(cell.count, 1); i++) {
            *definitions++ = cell.count ? LIST_ITEM_DEFINITION : 0;
            *repetitions++ = i > 0;
            positions[count] = cell.first + i;
            count += cell.count > 0;
        }
    }
    column->page_levels += levels;
    *values = (Selection){positions, count};
    return STATUS_OK;
}

static Status add_scalar_levels(ColumnWriter *column, const Vector *vector, Arena *scratch,
                                Selection *values) {
    const uint8_t *nulls = vector_owner(vector)->nulls;
    uint32_t rows = vector->rows;
    Selection all = {vector->form == VECTOR_DICTIONARY ? vector->codes : NULL, rows};
    if (vector->form == VECTOR_CONSTANT) {
        TRY_ALLOC(all.rows = ARENA_ZEROED(scratch, uint32_t, rows));
    }
    *values = all;
    column->page_levels += rows;
    if (!nulls && !column->definitions.length) {
        return STATUS_OK;
    }
    size_t missing = column->page_levels - column->definitions.length / sizeof(uint32_t);
    uint32_t *definitions;
    TRY(extend_words(&column->definitions, missing, &definitions));
    for (size_t i = nulls ? rows : 0; i < missing; i++) {
        *definitions++ = 1;
    }
    if (!nulls) {
        return STATUS_OK;
    }
    uint32_t *positions;
    uint32_t count = 0;
    TRY_ALLOC(positions = ARENA_ARRAY(scratch, uint32_t, rows));
    for (uint32_t row = 0; row < rows; row++) {
        uint32_t position = selection_row(all, row);
        uint32_t present = !nulls[position];
        definitions[row] = present;
        positions[count] = position;
        count += present;
    }
    *values = (Selection){positions, count};
    return STATUS_OK;
}

Status column_writer_add(ColumnWriter *column, const Vector *vector, Compressor *compressor,
                         Arena *scratch, Error *error) {
    bool list = column->field.multivalued;
    Selection values;
    TRY(vector_for_export(vector, list, scratch, &vector, error));
    TRY(list ? add_list_levels(column, vector, scratch, &values)
             : add_scalar_levels(column, vector, scratch, &values));
    column->page_values += values.count;
    if (column->coded) {
        uint32_t *codes;
        TRY(extend_words(&column->values, values.count, &codes));
        TRY(value_table_encode(&column->dictionary, vector_owner(vector), values, scratch, codes));
        column->coded_values += values.count;
        TRY(review_dictionary(column, false, compressor, scratch, error));
    } else {
        TRY(plain_append(&column->values, vector_owner(vector), values));
    }
    bool full = column->page_levels >= PAGE_LEVELS || column->values.length >= PAGE_BYTES;
    return full ? end_page(column, compressor, error) : STATUS_OK;
}

Status column_writer_finish(ColumnWriter *column, Compressor *compressor, Arena *scratch,
                            Error *error) {
    TRY(column->coded ? review_dictionary(column, true, compressor, scratch, error) : STATUS_OK);
    TRY(end_page(column, compressor, error));
    free_work(column);
    // The pages may now wait for their turn.
    return buffer_trim(&column->data_pages);
}
