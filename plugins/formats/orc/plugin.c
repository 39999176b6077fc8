// The ORC plugin: one file as a source.
#include "common/settle.h"
#include "scan.h"
#include "statistics.h"

typedef struct {
    Source base;
    Arena arena;
    OrcFile file;
} OrcSource;

static Status scan_source(Source *self, const ScanRequest *request, Scan **scan, Error *error) {
    return scan_open(&((OrcSource *)self)->file, request, scan, error);
}

static void publish_type(Layout *layout, size_t column) {
    layout->schema.items[column].type = layout->columns.items[column]->type;
    layout->schema.items[column].provisional = layout->columns.items[column]->provisional;
}

// A timestamp column is date_nanos unless one of its values does not fit.
static Status settle_source(Source *self, Error *error) {
    OrcFile *file = &((OrcSource *)self)->file;
    for (uint32_t column = 0; column < self->schema.count; column++) {
        Node *node = file->layout.columns.items[column];
        if (node->provisional) {
            bool holds;
            TRY(guess_check(self, file->context, column, &holds, error));
            node->type = holds ? TYPE_DATE_NANOS : TYPE_DATE_MICROS;
            node->provisional = false;
            publish_type(&file->layout, column);
        }
    }
    return STATUS_OK;
}

static Status warn_if_empty(const InputFile *input, const SourceConfig *config, Arena *arena) {
    if (input->info.size == 0) {
        const char *name;
        TRY_ALLOC(name = config->host->name_location(input->info.location, arena));
        context_warn(config->context, "%s is empty, so it gives no rows", name);
    }
    return STATUS_OK;
}

static Status read_schema(OrcSource *source, const SourceConfig *config, Error *error) {
    Layout *layout = &source->file.layout;
    bool binary_as_string = false;
    TRY(options_bool(&config->options, "binary_as_string", &binary_as_string, error));
    TRY(file_read_tail(&source->file, binary_as_string, &source->arena, error));
    TRY(warn_if_empty(source->file.input, config, &source->arena));
    for (size_t column = 0; column < layout->schema.count; column++) {
        Node *node = layout->columns.items[column];
        if (node_is_timestamp(node)) {
            TRY(statistics_choose_unit(&source->file, node, &source->arena, error));
        }
        const Field *field = &layout->schema.items[column];
        if (node_is_json(node)) {
            const Shape *shape = config->shape_of ? config->shape_of(config, field) : NULL;
            TRY(layout_shape(layout, node, shape, &source->arena, error));
        } else if (config->read_as) {
            node_read_as(node, config->read_as(config, field));
        }
        publish_type(layout, column);
        if (node->provisional) {
            source->base.settle = settle_source;
        }
    }
    source->base.schema = layout->schema;
    return STATUS_OK;
}

static void close_source(Source *self) {
    arena_free(&((OrcSource *)self)->arena);
    memory_free(self);
}

static Status open_source(const SourceConfig *config, InputFile *input, Source **opened,
                          Error *error) {
    Context *context = config->context;
    OrcSource *source;
    TRY_ALLOC(source = memory_alloc(context->budget, sizeof *source));
    *source =
        (OrcSource){.base = {.random_access = true, .scan = scan_source, .close = close_source},
                    .arena.budget = context->budget,
                    .file = {.context = context, .input = input}};
    Status status = read_schema(source, config, error);
    if (status) {
        close_source(&source->base);
        return status;
    }
    *opened = &source->base;
    return STATUS_OK;
}

static const FormatReader orc_reader = {
    .name = "orc",
    .options = (const char *const[]){"binary_as_string", NULL},
    .open = open_source,
};

ESQLAKE_PLUGIN = {
    .abi = ESQLAKE_PLUGIN_ABI,
    .formats = (const FormatReader *const[]){&orc_reader, NULL},
};
