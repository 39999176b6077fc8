// The numbers given to thrift_put_* are field ids, from the struct that each comment names.
#include "file_metadata.h"

#include "base/utf8.h"
#include "thrift_writer.h"

enum { LONGEST_BOUND = 256, FILE_VERSION = 2 };

typedef struct {
    PhysicalType physical;
    LogicalType logical;
    TimeUnit unit;
    bool has_converted;
    ConvertedType converted;
} StoredType;

static StoredType stored_type(Type type) {
    static const StoredType types[TYPE_COUNT] = {
        [TYPE_NULL] = {.physical = PHYSICAL_INT32, .logical = LOGICAL_NULL},
        [TYPE_BOOLEAN] = {.physical = PHYSICAL_BOOLEAN},
        [TYPE_INTEGER] = {.physical = PHYSICAL_INT32},
        [TYPE_LONG] = {.physical = PHYSICAL_INT64},
        [TYPE_UNSIGNED_LONG] = {.physical = PHYSICAL_INT64,
                                .logical = LOGICAL_INTEGER,
                                .has_converted = true,
                                .converted = CONVERTED_UINT_64},
        [TYPE_DOUBLE] = {.physical = PHYSICAL_DOUBLE},
        [TYPE_KEYWORD] = {.physical = PHYSICAL_BYTE_ARRAY,
                          .logical = LOGICAL_STRING,
                          .has_converted = true,
                          .converted = CONVERTED_UTF8},
        [TYPE_DATE] = {.physical = PHYSICAL_INT64,
                       .logical = LOGICAL_TIMESTAMP,
                       .unit = TIME_UNIT_MILLIS,
                       .has_converted = true,
                       .converted = CONVERTED_TIMESTAMP_MILLIS},
        [TYPE_DATE_MICROS] = {.physical = PHYSICAL_INT64,
                              .logical = LOGICAL_TIMESTAMP,
                              .unit = TIME_UNIT_MICROS,
                              .has_converted = true,
                              .converted = CONVERTED_TIMESTAMP_MICROS},
        [TYPE_DATE_NANOS] = {.physical = PHYSICAL_INT64,
                             .logical = LOGICAL_TIMESTAMP,
                             .unit = TIME_UNIT_NANOS},
        [TYPE_TIME] = {.physical = PHYSICAL_INT64,
                       .logical = LOGICAL_TIME,
                       .unit = TIME_UNIT_NANOS},
    };
    return types[type_storage(type) == STORAGE_STR ? TYPE_KEYWORD : type];
}

// ---- Row groups

// Cuts a long string to one that is still a bound, and still UTF-8. False if there is none.
static bool shorten_bound(Str *bound, bool upper, char *room) {
    size_t length = LONGEST_BOUND;
    while (length && (upper ? (uint8_t)bound->data[length - 1] >= 0x7F
                            : utf8_is_continuation(bound->data[length]))) {
        length--;
    }
    *bound = (Str){memcpy(room, bound->data, length), length};
    if (upper && length) {
        room[length - 1]++;
    }
    return length > 0;
}

// Statistics. Readers differ on where NaN sorts, so a chunk that holds one has no bounds.
static void put_statistics(ThriftWriter *out, const ColumnWriter *column) {
    static const double zeros[] = {-0.0, 0.0};
    bool real = column->field.type == TYPE_DOUBLE;
    bool known = column->bounds.known && !column->bounds.nan_count;
    Str bounds[] = {buffer_str(&column->bounds.min), buffer_str(&column->bounds.max)};
    bool exact[2];
    char room[2][LONGEST_BOUND];
    for (size_t i = 0; known && i < 2; i++) {
        if (real && *(const double *)bounds[i].data == 0) {
            bounds[i].data = (const char *)&zeros[i];
        }
        exact[i] = bounds[i].length <= LONGEST_BOUND;
        known = exact[i] || shorten_bound(&bounds[i], i, room[i]);
    }
    thrift_begin_struct(out, 12);
    thrift_put_i64(out, 3, column->null_count);
    if (known) {
        thrift_put_binary(out, 5, bounds[1]);
        thrift_put_binary(out, 6, bounds[0]);
        thrift_put_bool(out, 7, exact[1]);
        thrift_put_bool(out, 8, exact[0]);
    }
    if (real) {
        thrift_put_i64(out, 9, column->bounds.nan_count);
    }
    thrift_end_struct(out);
}

// PageEncodingStats, from which a reader learns whether the dictionary has every value.
static void put_page_count(ThriftWriter *out, PageType type, Encoding encoding, int32_t count) {
    if (count) {
        thrift_begin_struct(out, THRIFT_ITEM);
        thrift_put_i32(out, 1, type);
        thrift_put_i32(out, 2, encoding);
        thrift_put_i32(out, 3, count);
        thrift_end_struct(out);
    }
}

static void put_encodings(ThriftWriter *out, const ColumnWriter *column) {
    unsigned used = 1U << ENCODING_RLE;
    used |= column->coded_pages ? 1U << ENCODING_PLAIN | 1U << ENCODING_RLE_DICTIONARY : 0;
    used |= column->other_pages ? 1U << direct_encoding(column->field.type) : 0;
    thrift_put_list(out, 2, THRIFT_I32, (size_t)__builtin_popcount(used));
    for (; used; used &= used - 1) {
        thrift_put_i32(out, THRIFT_ITEM, __builtin_ctz(used));
    }
}

static int64_t stored_size(const ColumnWriter *column) {
    return (int64_t)(column->dictionary_page.length + column->data_pages.length);
}

// ColumnChunk, and the ColumnMetaData in it.
static void put_column(ThriftWriter *out, const ColumnWriter *column, int64_t offset,
                       Compression codec) {
    bool coded = column->coded_pages > 0;
    thrift_begin_struct(out, THRIFT_ITEM);
    thrift_put_i64(out, 2, 0);
    thrift_begin_struct(out, 3);
    thrift_put_i32(out, 1, stored_type(column->field.type).physical);
    put_encodings(out, column);
    thrift_put_list(out, 3, THRIFT_BINARY, column->field.multivalued ? 3 : 1);
    thrift_put_binary(out, THRIFT_ITEM, column->field.name);
    if (column->field.multivalued) {
        thrift_put_binary(out, THRIFT_ITEM, STR("list"));
        thrift_put_binary(out, THRIFT_ITEM, STR("element"));
    }
    thrift_put_i32(out, 4, codec);
    thrift_put_i64(out, 5, column->level_count);
    thrift_put_i64(out, 6, column->uncompressed_size);
    thrift_put_i64(out, 7, stored_size(column));
    thrift_put_i64(out, 9, offset + (int64_t)column->dictionary_page.length);
    if (coded) {
        thrift_put_i64(out, 11, offset);
    }
    put_statistics(out, column);
    thrift_put_list(out, 13, THRIFT_STRUCT, (size_t)(coded ? 2 : 0) + (column->other_pages > 0));
    put_page_count(out, PAGE_TYPE_DICTIONARY, ENCODING_PLAIN, coded);
    put_page_count(out, PAGE_TYPE_DATA, ENCODING_RLE_DICTIONARY, column->coded_pages);
    put_page_count(out, PAGE_TYPE_DATA, direct_encoding(column->field.type), column->other_pages);
    thrift_end_struct(out);
    thrift_end_struct(out);
}

// RowGroup.
Status group_list_add(GroupList *groups, const ColumnWriter *columns, size_t column_count,
                      int64_t rows, int64_t offset, Compression codec) {
    ThriftWriter out = {.out = &groups->described};
    int64_t stored = 0;
    int64_t uncompressed = 0;
    thrift_begin_struct(&out, THRIFT_ITEM);
    thrift_put_list(&out, 1, THRIFT_STRUCT, column_count);
    for (size_t i = 0; i < column_count; i++) {
        put_column(&out, &columns[i], offset + stored, codec);
        stored += stored_size(&columns[i]);
        uncompressed += columns[i].uncompressed_size;
    }
    thrift_put_i64(&out, 2, uncompressed);
    thrift_put_i64(&out, 3, rows);
    thrift_put_i64(&out, 5, offset);
    thrift_put_i64(&out, 6, stored);
    thrift_end_struct(&out);
    groups->count++;
    groups->rows += rows;
    return out.status;
}

// ---- The schema

// LogicalType.
static void put_logical_type(ThriftWriter *out, StoredType type) {
    thrift_begin_struct(out, 10);
    thrift_begin_struct(out, type.logical);
    if (type.unit) {
        thrift_put_bool(out, 1, type.logical == LOGICAL_TIMESTAMP); // adjusted to UTC
        thrift_put_choice(out, 2, type.unit);
    } else if (type.logical == LOGICAL_INTEGER) {
        thrift_put_byte(out, 1, 64);
        thrift_put_bool(out, 2, false); // signed
    }
    thrift_end_struct(out);
    thrift_end_struct(out);
}

// SchemaElement.
static void put_element(ThriftWriter *out, Str name, Repetition repetition, bool is_group,
                        size_t children, StoredType type) {
    thrift_begin_struct(out, THRIFT_ITEM);
    if (!is_group) {
        thrift_put_i32(out, 1, type.physical);
    }
    thrift_put_i32(out, 3, repetition);
    thrift_put_binary(out, 4, name);
    if (is_group) {
        thrift_put_i32(out, 5, (int32_t)children);
    }
    if (type.has_converted) {
        thrift_put_i32(out, 6, type.converted);
    }
    if (type.logical) {
        put_logical_type(out, type);
    }
    thrift_end_struct(out);
}

static void put_schema(ThriftWriter *out, const Schema *schema) {
    static const StoredType list = {
        .logical = LOGICAL_LIST, .has_converted = true, .converted = CONVERTED_LIST};
    size_t count = 1;
    for (size_t i = 0; i < schema->count; i++) {
        count += schema->items[i].multivalued ? 3 : 1;
    }
    thrift_put_list(out, 2, THRIFT_STRUCT, count);
    put_element(out, STR("schema"), REPETITION_REQUIRED, true, schema->count, (StoredType){0});
    for (size_t i = 0; i < schema->count; i++) {
        const Field *field = &schema->items[i];
        if (field->multivalued) {
            put_element(out, field->name, REPETITION_OPTIONAL, true, 1, list);
            put_element(out, STR("list"), REPETITION_REPEATED, true, 1, (StoredType){0});
        }
        put_element(out, field->multivalued ? STR("element") : field->name, REPETITION_OPTIONAL,
                    false, 0, stored_type(field->type));
    }
}

// KeyValue. A name that holds a line break cannot be marked, and reads back as a keyword.
static Status put_marked_types(ThriftWriter *out, const Schema *schema, Buffer *lines) {
    for (size_t i = 0; i < schema->count; i++) {
        const Field *field = &schema->items[i];
        if (type_storage(field->type) == STORAGE_STR && field->type != TYPE_KEYWORD &&
            !str_contains(field->name, '\n')) {
            TRY(buffer_printf(lines, "%s %.*s\n", type_name(field->type), STR_ARGS(field->name)));
        }
    }
    if (lines->length) {
        thrift_put_list(out, 5, THRIFT_STRUCT, 1);
        thrift_begin_struct(out, THRIFT_ITEM);
        thrift_put_binary(out, 1, STR(PARQUET_TYPES_KEY));
        thrift_put_binary(out, 2, buffer_str(lines));
        thrift_end_struct(out);
    }
    return STATUS_OK;
}

// FileMetaData.
Status append_footer(Buffer *bytes, const Schema *schema, const GroupList *groups) {
    size_t start = bytes->length;
    ThriftWriter out = {.out = bytes};
    thrift_begin_struct(&out, THRIFT_ITEM);
    thrift_put_i32(&out, 1, FILE_VERSION);
    put_schema(&out, schema);
    thrift_put_i64(&out, 3, groups->rows);
    thrift_put_list(&out, 4, THRIFT_STRUCT, groups->count);
    thrift_put_written(&out, buffer_str(&groups->described));
    Buffer lines = {.budget = bytes->budget};
    Status status = put_marked_types(&out, schema, &lines);
    buffer_free(&lines);
    TRY(status);
    thrift_put_binary(&out, 6, STR("esqlake version " ESQLAKE_VERSION));
    thrift_put_list(&out, 7, THRIFT_STRUCT, schema->count);
    for (size_t i = 0; i < schema->count; i++) {
        thrift_put_choice(&out, THRIFT_ITEM, COLUMN_ORDER_BY_TYPE);
    }
    thrift_end_struct(&out);
    TRY(out.status);
    TRY(buffer_append(bytes, &(uint32_t){(uint32_t)(bytes->length - start)}, sizeof(uint32_t)));
    return buffer_append_str(bytes, STR(PARQUET_MAGIC));
}
