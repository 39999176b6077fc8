// The NDJSON format, which also reads an array of objects.
#include "formats/ndjson/rows.h"

static Status create_format(UNUSED const SourceConfig *config, Arena *arena, TextFormat **format,
                            UNUSED Error *error) {
    JsonFormat *self;
    TRY_ALLOC(self = ARENA_NEW(arena, JsonFormat));
    self->format = (TextFormat){
        .read_head = json_read_head,
        .open_scanner = json_open_scanner,
        .records_name_columns = true,
        .has_multivalues = true,
    };
    *format = &self->format;
    return STATUS_OK;
}

static Status open_file(const SourceConfig *config, InputFile *file, Source **source,
                        Error *error) {
    return text_source_open(config, file, create_format, source, error);
}

static const FormatReader ndjson = {
    .name = "ndjson",
    .options = (const char *const[]){TEXT_OPTIONS, NULL},
    .open = open_file,
};

ESQLAKE_PLUGIN = {
    .abi = ESQLAKE_PLUGIN_ABI,
    .formats = (const FormatReader *const[]){&ndjson, NULL},
};
