// The options of CSV and TSV.
#include "formats/csv/dialect.h"

enum { DEFAULT_MAX_FIELD_SIZE = 63 << 20, LARGEST_MAX_FIELD_SIZE = 512 << 20 };

typedef enum { MODE_QUOTED, MODE_ESCAPED, MODE_PLAIN } Mode;

static Status read_character(const Options *options, const char *key, bool may_be_none,
                             char *character, Error *error) {
    const char *text = options_get(options, key);
    if (!text) {
        return STATUS_OK;
    }
    if (strcmp(text, "\\t") == 0) {
        *character = '\t';
    } else if (may_be_none && (!*text || str_is(str_from(text), "none"))) {
        *character = 0;
    } else if (strlen(text) == 1 && (uint8_t)*text < 0x80 && *text != '\n' && *text != '\r') {
        *character = *text;
    } else {
        return FAIL(error, STATUS_BAD_QUERY, "option [%s] must be one ASCII character%s, not [%s]",
                    key, may_be_none ? " or \"none\"" : "", text);
    }
    return STATUS_OK;
}

static Status read_syntax(const Options *options, Dialect *dialect, Error *error) {
    static const char *const modes[] = {"quoted", "escaped", "plain", NULL};
    int mode = MODE_QUOTED;
    dialect->quotes_are_optional = dialect->delimiter == '\t' && !options_get(options, "mode") &&
                                   !options_get(options, "quote");
    TRY(options_choice(options, "mode", modes, &mode, error));
    dialect->quote = mode == MODE_QUOTED ? '"' : 0;
    dialect->escape = mode == MODE_ESCAPED ? '\\' : 0;
    TRY(read_character(options, "delimiter", false, &dialect->delimiter, error));
    TRY(read_character(options, "quote", true, &dialect->quote, error));
    TRY(read_character(options, "escape", true, &dialect->escape, error));
    if (dialect->escape == dialect->quote) {
        dialect->escape = 0; // doubled quotes need no option
    }
    if (dialect->delimiter == dialect->quote || dialect->delimiter == dialect->escape) {
        return FAIL(error, STATUS_BAD_QUERY, "the delimiter must differ from the quote and escape");
    }
    const char *comment = options_get(options, "comment");
    dialect->comment = comment ? str_from(comment) : STR_EMPTY;
    return STATUS_OK;
}

static Status read_values(const Options *options, Dialect *dialect, ValueRules *rules,
                          Error *error) {
    static const char *const list_syntaxes[] = {"none", "brackets", NULL};
    static const char *const decimal_marks[] = {".", ",", NULL};
    int list_syntax = 0;
    int decimal_mark = -1;
    TRY(options_choice(options, "multi_value_syntax", list_syntaxes, &list_syntax, error));
    TRY(options_choice(options, "decimal_separator", decimal_marks, &decimal_mark, error));
    TRY(options_bool(options, "trim_spaces", &dialect->trims_trailing_spaces, error));
    dialect->unguards_formulas = true;
    TRY(options_bool(options, "unescape_formulas", &dialect->unguards_formulas, error));
    dialect->skips_leading_spaces = dialect->trims_trailing_spaces;
    dialect->has_brackets = list_syntax == 1;
    if (decimal_mark >= 0) {
        rules->decimal_mark = *decimal_marks[decimal_mark];
    }
    const char *null_value = options_get(options, "null_value");
    rules->has_null_value = null_value != NULL;
    dialect->null_value = null_value ? str_from(null_value) : (Str){0};
    return STATUS_OK;
}

static Status read_rows(const Options *options, CsvFormat *self, Error *error) {
    static const char *const totals_choices[] = {"auto", "skip", "keep", NULL};
    Dialect *dialect = &self->dialect;
    int totals = TOTALS_INFERRED;
    TRY(options_choice(options, "total_row", totals_choices, &totals, error));
    dialect->totals = (TotalsChoice)totals;
    bool has_header = true;
    bool always_allowed = true;
    TRY(options_bool(options, "header_row", &has_header, error));
    TRY(options_bool(options, "multiline_fields", &always_allowed, error));
    TRY(options_bool(options, "pad_short_rows", &dialect->pads_short_rows, error));
    TRY(options_bool(options, "skip_empty_rows", &dialect->skips_empty_rows, error));
    TRY(options_integer(options, "skip_rows", 0, INT64_MAX, &self->skip_rows, error));
    TRY(options_size(options, "max_field_size", &dialect->max_field_size, error));
    if (dialect->max_field_size == 0 || dialect->max_field_size > LARGEST_MAX_FIELD_SIZE) {
        return FAIL(error, STATUS_BAD_QUERY, "option [max_field_size] must be from 1 to 512MB");
    }
    if (options_get(options, "header_row")) {
        self->header = has_header ? HEADER_PRESENT : HEADER_ABSENT;
    }
    self->infers_title = has_header && !options_get(options, "skip_rows");
    const char *prefix = options_get(options, "column_prefix");
    self->column_prefix = prefix ? prefix : "col";
    return STATUS_OK;
}

Status csv_read_options(CsvFormat *self, char delimiter, Error *error) {
    const Options *options = &self->config->options;
    self->dialect = (Dialect){
        .delimiter = delimiter, .newline = '\n', .max_field_size = DEFAULT_MAX_FIELD_SIZE};
    self->infers_delimiter = !options_get(options, "delimiter");
    TRY(read_syntax(options, &self->dialect, error));
    TRY(read_values(options, &self->dialect, &self->format.rules, error));
    return read_rows(options, self, error);
}
