// CSV and TSV, quoted as RFC 4180 says; or TSV with backslashes, in Elasticsearch's style.
#include "output/formats.h"
#include "output/held.h"
#include "output/lines.h"

static const char *const delimited_options[] = {
    "header", "escape_formulas", "delimiter", "crlf", "drop_null_columns", "style", NULL};

// Numbers, dates and addresses are never quoted, so none of these can be part of one.
static const char delimiters[] = ",;|\t !#$%&'()*/<=>?@[\\]^_`{}~";

static Status read_delimiter(const Options *options, char *delimiter, Error *error) {
    const char *given = options_get(options, "delimiter");
    if (given && (strlen(given) != 1 || !strchr(delimiters, *given))) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "option [delimiter] must be one punctuation mark that no number or date holds, "
                    "or a tab or space, not [%s]",
                    given);
    }
    if (given) {
        *delimiter = *given;
    }
    return STATUS_OK;
}

static Status make_layout(const WriterConfig *config, LineLayout *layout, Buffer *text,
                          Arena *arena, Error *error) {
    bool header = true;
    bool escape = false;
    bool crlf = false;
    TRY(read_delimiter(&config->options, &layout->dialect.delimiter, error));
    TRY(style_is_elasticsearch(&config->options, &layout->dialect.bare_lists, error));
    layout->dialect.backslashes = layout->dialect.bare_lists && layout->dialect.delimiter == '\t';
    TRY(options_bool(&config->options, "crlf", &crlf, error));
    TRY(options_bool(&config->options, "header", &header, error));
    TRY(options_bool(&config->options, "escape_formulas", &escape, error));
    if (options_get(&config->options, "escape_formulas")) {
        layout->dialect.formulas = escape ? GUARD_ALL : GUARD_NONE;
    }
    Str delimiter;
    TRY(arena_copy_str(arena, (Str){&layout->dialect.delimiter, 1}, &delimiter));
    TRY(arena_copy_str(arena, crlf ? STR("\r\n") : STR("\n"), &layout->row_end));
    for (size_t i = 0; i < config->schema.count; i++) {
        layout->prefixes[i] = i ? delimiter : STR_EMPTY;
        TRY(buffer_append_str(text, layout->prefixes[i]));
        TRY(dialect_append_string(&layout->dialect, config->schema.items[i].name, text));
    }
    TRY(buffer_append_str(text, layout->row_end));
    return arena_copy_str(arena, header ? buffer_str(text) : STR_EMPTY, &layout->header);
}

static Status open_commas(const WriterConfig *config, Writer **writer, Error *error) {
    return lines_open(config, ',', make_layout, writer, error);
}

static Status open_tabs(const WriterConfig *config, Writer **writer, Error *error) {
    return lines_open(config, '\t', make_layout, writer, error);
}

static Status open_csv(const WriterConfig *config, Writer **writer, Error *error) {
    return held_open_if_dropping(config, open_commas, writer, error);
}

static Status open_tsv(const WriterConfig *config, Writer **writer, Error *error) {
    return held_open_if_dropping(config, open_tabs, writer, error);
}

const FormatWriter csv_format = {
    .name = "csv", .options = delimited_options, .open = open_csv, .is_text = true};
const FormatWriter tsv_format = {
    .name = "tsv", .options = delimited_options, .open = open_tsv, .is_text = true};
