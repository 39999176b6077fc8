// One Parquet file as a source.
#include "source.h"

#include "common/settle.h"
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

// An INT96 column is date_nanos unless one of its values does not fit.
static Status settle_source(Source *self, Error *error) {
    ParquetFile *file = &((ParquetSource *)self)->file;
    Layout *layout = &file->layout;
    for (uint32_t column = 0; column < self->schema.count; column++) {
        Field *field = &layout->schema.items[column];
        bool holds = true;
        if (field->provisional) {
            TRY(guess_check(self, file->context, column, &holds, error));
        }
        if (!holds) {
            field->type = TYPE_DATE_MICROS;
            layout->leaves[layout->columns.items[column]->first_leaf].type = field->type;
        }
        field->provisional = false;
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
    status = status ? status : layout_read_as(&source->file.layout, config, &source->arena, error);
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
