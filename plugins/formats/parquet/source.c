// One Parquet file as a source.
#include "source.h"

#include "group_reader.h"
#include "scan.h"

typedef struct {
    Source base;
    Arena arena;
    ParquetFile file;
} ParquetSource;

static Status scan_source(Source *self, const ScanRequest *request, Scan **scan,
                          UNUSED Error *error) {
    return scan_open(&((ParquetSource *)self)->file, request, scan);
}

static Status read_through(const RowGroup *group, uint32_t column, Error *error) {
    GroupReader *opened;
    TRY(group_reader_open(group, (RowRange){0, group->rows}, &opened));
    Reader *reader = &opened->base;
    Arena arena = {.budget = group->file->context->budget};
    Batch batch;
    Status status = reader->next(reader, &batch, error);
    while (!status && batch.rows) {
        const Vector *vector;
        status =
            reader->load(reader, column, (Selection){NULL, batch.rows}, &arena, &vector, error);
        arena_reset(&arena);
        status = status ? status : reader->next(reader, &batch, error);
    }
    arena_free(&arena);
    reader->close(reader);
    return status;
}

// An INT96 column is date_nanos unless one of its values does not fit.
static Status settle_column(ParquetFile *file, uint32_t column, Error *error) {
    Layout *layout = &file->layout;
    Field *field = &layout->schema.items[column];
    for (size_t i = 0; i < file->row_group_count && field->type == TYPE_DATE_NANOS; i++) {
        TRY(context_check(file->context));
        Status status = read_through(&file->row_groups[i], column, error);
        if (status == STATUS_SCHEMA_CHANGED) {
            field->type = TYPE_DATE_MICROS;
            layout->leaves[layout->columns.items[column]->first_leaf].type = field->type;
        } else {
            TRY(status);
        }
    }
    field->provisional = false;
    return STATUS_OK;
}

static Status settle_source(Source *self, Error *error) {
    for (uint32_t column = 0; column < self->schema.count; column++) {
        if (self->schema.items[column].provisional) {
            TRY(settle_column(&((ParquetSource *)self)->file, column, error));
        }
    }
    return STATUS_OK;
}

static void close_source(Source *self) {
    arena_free(&((ParquetSource *)self)->arena);
    memory_free(self);
}

static Status open_source(const SourceConfig *config, InputFile *input, Source **opened,
                          Error *error) {
    bool binary_as_string = false;
    TRY(options_bool(&config->options, "binary_as_string", &binary_as_string, error));
    Context *context = config->context;
    ParquetSource *source;
    TRY_ALLOC(source = memory_alloc(context->budget, sizeof *source));
    *source =
        (ParquetSource){.base = {.random_access = true, .scan = scan_source, .close = close_source},
                        .arena.budget = context->budget,
                        .file = {.context = context, .input = input}};
    Status status = footer_read(&source->file, binary_as_string, &source->arena, error);
    if (status) {
        close_source(&source->base);
        return status;
    }
    source->base.schema = source->file.layout.schema;
    for (size_t i = 0; i < source->base.schema.count; i++) {
        if (source->base.schema.items[i].provisional) {
            source->base.settle = settle_source;
        }
    }
    *opened = &source->base;
    return STATUS_OK;
}

const FormatReader parquet_reader = {
    .name = "parquet",
    .options = (const char *const[]){"binary_as_string", NULL},
    .open = open_source,
};
