// The CSV and TSV formats, which differ only in their defaults.
#include "formats/csv/header.h"
#include "formats/csv/rows.h"

static Status create_format(const SourceConfig *config, char delimiter, Arena *arena,
                            TextFormat **format, Error *error) {
    CsvFormat *self;
    TRY_ALLOC(self = ARENA_NEW(arena, CsvFormat));
    self->config = config;
    self->format = (TextFormat){
        .read_head = csv_read_head, .open_scanner = csv_open_scanner, .rules = {.is_table = true}};
    TRY(csv_read_options(self, delimiter, error));
    self->format.has_multivalues = self->dialect.has_brackets;
    *format = &self->format;
    return STATUS_OK;
}

static Status create_csv(const SourceConfig *config, Arena *arena, TextFormat **format,
                         Error *error) {
    return create_format(config, ',', arena, format, error);
}

static Status create_tsv(const SourceConfig *config, Arena *arena, TextFormat **format,
                         Error *error) {
    return create_format(config, '\t', arena, format, error);
}

static Status open_csv(const SourceConfig *config, InputFile *file, Source **source, Error *error) {
    return text_source_open(config, file, create_csv, source, error);
}

static Status open_tsv(const SourceConfig *config, InputFile *file, Source **source, Error *error) {
    return text_source_open(config, file, create_tsv, source, error);
}

static const char *const options[] = {
    TEXT_OPTIONS,
    "column_prefix",
    "comment",
    "decimal_separator",
    "delimiter",
    "escape",
    "header_row",
    "max_field_size",
    "mode",
    "multi_value_syntax",
    "multiline_fields",
    "null_value",
    "pad_short_rows",
    "quote",
    "skip_empty_rows",
    "skip_rows",
    "total_row",
    "trim_spaces",
    "unescape_formulas",
    NULL,
};

static const FormatReader csv = {.name = "csv", .options = options, .open = open_csv};
static const FormatReader tsv = {.name = "tsv", .options = options, .open = open_tsv};

ESQLAKE_PLUGIN = {
    .abi = ESQLAKE_PLUGIN_ABI,
    .formats = (const FormatReader *const[]){&csv, &tsv, NULL},
};
