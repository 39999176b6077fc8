// Finds and parses the footer.
#include "footer.h"

#include <inttypes.h>

enum {
    TRAILER_SIZE = 8, // the footer's length, and the magic
    // One read of the tail should hold the footer, which grows with the file.
    SHORTEST_TAIL = 8 * 1024,
    LONGEST_TAIL = 32 * 1024,
    ROW_GROUP_ROOM = 96, // with a sixteenth of the footer, enough to describe its row groups
};

static Status damaged(Error *error) {
    return FAIL(error, STATUS_BAD_DATA, "the Parquet footer is damaged");
}

static Status explain_missing_magic(InputFile *input, Error *error) {
    char head[PARQUET_MAGIC_SIZE] = {0};
    if (input->info.size >= PARQUET_MAGIC_SIZE) {
        TRY(input->read_at(input, 0, sizeof head, head, error));
    }
    if (str_equal((Str){head, sizeof head}, STR(PARQUET_MAGIC))) {
        return FAIL(error, STATUS_BAD_DATA,
                    "the Parquet footer is missing: the file is cut short or still being written");
    }
    return FAIL(error, STATUS_BAD_DATA, "not a Parquet file: %s",
                input->info.size ? "it neither starts nor ends with " PARQUET_MAGIC
                                 : "it is empty");
}

static Status fetch_footer(ParquetFile *file, Arena *arena, Error *error) {
    InputFile *input = file->input;
    int64_t file_size = input->info.size;
    if (!input->read_at) {
        return FAIL(error, STATUS_BAD_DATA,
                    "Parquet cannot be read from a pipe, since its footer comes last");
    }
    if (file_size < PARQUET_MAGIC_SIZE + TRAILER_SIZE) {
        return explain_missing_magic(input, error);
    }
    char tail[LONGEST_TAIL];
    size_t tail_size = (size_t)MIN(MAX(file_size / 128, SHORTEST_TAIL), LONGEST_TAIL);
    tail_size = MIN(tail_size, (size_t)file_size);
    TRY(input->read_at(input, file_size - (int64_t)tail_size, tail_size, tail, error));
    Str magic = {tail + tail_size - PARQUET_MAGIC_SIZE, PARQUET_MAGIC_SIZE};
    if (str_equal(magic, STR(PARQUET_ENCRYPTED_MAGIC))) {
        return FAIL(error, STATUS_BAD_DATA, "encrypted Parquet files are not supported");
    }
    if (!str_equal(magic, STR(PARQUET_MAGIC))) {
        return explain_missing_magic(input, error);
    }
    const char *trailer = tail + tail_size - TRAILER_SIZE;
    size_t size = load_u32(trailer);
    file->data_end = file_size - TRAILER_SIZE - (int64_t)size;
    if (file->data_end < PARQUET_MAGIC_SIZE) {
        return damaged(error);
    }
    char *footer;
    TRY(arena_reserve(arena, size + size / 16 + ROW_GROUP_ROOM));
    TRY_ALLOC(footer = arena_alloc(arena, size));
    file->footer = (Str){footer, size};
    size_t fetched = MIN(size, tail_size - TRAILER_SIZE);
    memcpy(footer + size - fetched, trailer - fetched, fetched);
    return fetched == size ? STATUS_OK
                           : input->read_at(input, file->data_end, size - fetched, footer, error);
}

// The parts of FileMetaData that wait for the layout.
typedef struct {
    SchemaElement *elements;
    size_t element_count;
    int64_t rows;
    Str marked_types;
    Thrift orders; // at the list of column orders, or all zeros
} FooterParts;

static Status parse_schema(Thrift *thrift, ThriftList list, Budget *budget, FooterParts *parts) {
    memory_free(parts->elements);
    TRY_ALLOC(parts->elements =
                  memory_alloc(budget, array_bytes(list.count, sizeof(SchemaElement))));
    parts->element_count = list.count;
    for (size_t i = 0; i < list.count && !thrift->failed; i++) {
        parse_schema_element(thrift, &parts->elements[i]);
    }
    return STATUS_OK;
}

static Status parse_row_group(Thrift *thrift, Arena *arena, RowGroup *group) {
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        if (field.id == 1) {
            ThriftList list = thrift_list(thrift, field.type);
            uint32_t *starts;
            TRY_ALLOC(starts = ARENA_ARRAY(arena, uint32_t, list.count));
            for (size_t i = 0; i < list.count; i++) {
                starts[i] = (uint32_t)((const char *)thrift->at - group->file->footer.data);
                thrift_skip(thrift, THRIFT_STRUCT);
            }
            group->chunk_starts = starts;
            group->chunk_count = list.count;
        } else if (field.id == 3) {
            group->rows = thrift_integer(thrift, field.type);
        } else {
            thrift_skip(thrift, field.type);
        }
    }
    return STATUS_OK;
}

static Status parse_row_groups(Thrift *thrift, ThriftList list, Arena *arena, ParquetFile *file) {
    TRY_ALLOC(file->row_groups = ARENA_ARRAY(arena, RowGroup, list.count));
    file->row_group_count = list.count;
    for (size_t i = 0; i < list.count && !thrift->failed; i++) {
        file->row_groups[i] = (RowGroup){.file = file, .rows = COUNT_UNKNOWN};
        TRY(parse_row_group(thrift, arena, &file->row_groups[i]));
    }
    return STATUS_OK;
}

static void parse_key_values(Thrift *thrift, ThriftList list, FooterParts *parts) {
    for (size_t i = 0; i < list.count; i++) {
        bool is_ours = false;
        for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
            Str text = thrift_binary(thrift, field.type);
            if (field.id == 1) {
                is_ours = str_equal(text, STR(PARQUET_TYPES_KEY));
            } else if (field.id == 2 && is_ours) {
                parts->marked_types = text;
            }
        }
    }
}

static Status parse_footer(ParquetFile *file, Arena *arena, FooterParts *parts, Error *error) {
    Thrift bytes = thrift_over(file->footer);
    Thrift *thrift = &bytes;
    for (ThriftField field = {0}; thrift_next_field(thrift, &field);) {
        switch (field.id) {
        case 2:
            TRY(parse_schema(thrift, thrift_list(thrift, field.type), arena->budget, parts));
            break;
        case 3:
            parts->rows = thrift_integer(thrift, field.type);
            break;
        case 4:
            TRY(parse_row_groups(thrift, thrift_list(thrift, field.type), arena, file));
            break;
        case 5:
            parse_key_values(thrift, thrift_list(thrift, field.type), parts);
            break;
        case 6:
            file->writer = thrift_binary(thrift, field.type);
            break;
        default:
            if (field.id == 7 && field.type == THRIFT_LIST) {
                parts->orders = *thrift;
            }
            thrift_skip(thrift, field.type);
        }
    }
    return thrift->failed || !file->row_groups ? damaged(error) : STATUS_OK;
}

static void set_column_orders(Layout *layout, Thrift *orders) {
    ThriftList list = orders->at ? thrift_list(orders, THRIFT_LIST) : (ThriftList){0};
    for (size_t i = 0; i < list.count && list.count == layout->leaf_count; i++) {
        layout->leaves[i].order = thrift_union_choice(orders, list.type);
    }
}

static Status check_row_groups(ParquetFile *file, int64_t stated_rows, Error *error) {
    int64_t rows = 0;
    for (size_t i = 0; i < file->row_group_count; i++) {
        RowGroup *group = &file->row_groups[i];
        if (group->rows < 0 || (group->rows && group->chunk_count != file->layout.leaf_count) ||
            __builtin_add_overflow(rows, group->rows, &rows)) {
            return damaged(error);
        }
    }
    // Some old writers leave the total at zero.
    if (stated_rows && stated_rows != rows) {
        return FAIL(error, STATUS_BAD_DATA,
                    "the Parquet footer counts %" PRId64 " rows, but its row groups hold %" PRId64,
                    stated_rows, rows);
    }
    return STATUS_OK;
}

Status footer_read(ParquetFile *file, bool binary_as_string, Arena *arena, Error *error) {
    TRY(fetch_footer(file, arena, error));
    FooterParts parts = {.marked_types = STR_EMPTY};
    Status status = parse_footer(file, arena, &parts, error);
    if (!status) {
        status = layout_build(&file->layout, parts.elements, parts.element_count, binary_as_string,
                              arena, error);
    }
    memory_free(parts.elements);
    TRY(status);
    layout_mark_types(&file->layout, parts.marked_types);
    set_column_orders(&file->layout, &parts.orders);
    return check_row_groups(file, parts.rows, error);
}

Status row_group_chunk(const RowGroup *group, const Leaf *leaf, ColumnChunk *chunk, Error *error) {
    const ParquetFile *file = group->file;
    uint32_t start = group->chunk_starts[leaf - file->layout.leaves];
    Thrift thrift = thrift_over(str_slice(file->footer, start, file->footer.length));
    parse_column_chunk(&thrift, chunk);
    if (chunk->encrypted) {
        return FAIL(error, STATUS_BAD_DATA, "encrypted Parquet columns are not supported");
    }
    if (chunk->in_other_file) {
        return FAIL(error, STATUS_BAD_DATA, "this is a summary file, whose rows lie in others");
    }
    if (thrift.failed || !file_holds(file, chunk->pages) || chunk->value_count < group->rows) {
        return damaged(error);
    }
    if (chunk->compression >= COMPRESSION_COUNT) {
        return FAIL(error, STATUS_BAD_DATA, "compression codec %u is not supported",
                    chunk->compression);
    }
    return STATUS_OK;
}
