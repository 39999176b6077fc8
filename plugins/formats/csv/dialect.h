// How a table is written: the user's options, completed from the first rows.
#pragma once

#include "common/text/format.h"

// What becomes of a last row that looks like totals.
typedef enum {
    TOTALS_INFERRED,
    TOTALS_SKIPPED,
    TOTALS_KEPT,
} TotalsChoice;

typedef struct {
    char delimiter;
    char newline;
    char quote;  // or 0
    char escape; // or 0
    Str comment; // begins lines to ignore; or empty

    // A field that begins with a quote but is not properly quoted is plain text, not a fault.
    bool quotes_are_optional;
    bool skips_leading_spaces;
    bool trims_trailing_spaces;
    bool has_brackets; // [a,b] is a multivalue
    bool unguards_formulas;
    Str null_value; // its data is NULL if there is none

    bool pads_short_rows;
    bool skips_empty_rows;
    TotalsChoice totals;
    size_t max_field_size;
} Dialect;

typedef enum {
    HEADER_UNKNOWN,
    HEADER_PRESENT,
    HEADER_ABSENT,
} HeaderChoice;

typedef struct {
    Splitter splitter;
    const Dialect *dialect;
} CsvSplitter;

typedef struct {
    TextFormat format;
    const SourceConfig *config;
    Dialect dialect;
    CsvSplitter splitter;

    // What is left to infer.
    bool infers_delimiter;
    bool infers_title;
    HeaderChoice header;

    int64_t skip_rows;
    const char *column_prefix;
} CsvFormat;

// `delimiter` is the usual one for the file's format.
MUST_USE Status csv_read_options(CsvFormat *self, char delimiter, Error *error);
