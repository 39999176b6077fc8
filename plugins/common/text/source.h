// One text file as a source. Private to this folder.
#pragma once

#include "common/text/format.h"

typedef struct {
    Source source;
    Arena arena;
    const SourceConfig *config;
    TextFormat *format;
    TextInput input;
    const char *doubt; // about the header
    ErrorPolicy policy;
    ColumnSet columns;
    uint32_t *field_columns; // the column of each field of the schema
    bool is_surveyed;        // the evidence comes from every row
} TextSource;

// How a survey treats a column that it has not met.
static inline NewColumns new_columns_in_survey(const TextSource *source) {
    bool open = source->format->records_name_columns && !source->config->only_declared;
    return open ? NEW_COLUMNS_ADDED : NEW_COLUMNS_IGNORED;
}

// Each gathers evidence into `source->columns`.
MUST_USE Status survey_sample(TextSource *source, const Block *sample, Error *error);
MUST_USE Status survey_file(TextSource *source, Error *error);

MUST_USE Status text_scan_open(Source *source, const ScanRequest *request, Scan **scan,
                               Error *error);
