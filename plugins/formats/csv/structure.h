// Finds separators 64 bytes at a time, by the parity of the quotes before each. A record that this
// cannot explain, such as one with an escape, is irregular, and is left to field.h.
#pragma once

#include "formats/csv/dialect.h"

// A growing list of the positions of separators.
typedef struct {
    Budget *budget;
    uint32_t *positions;
    uint32_t count;
    uint32_t capacity;
} Separators;

MUST_USE Status separators_push(Separators *separators, size_t position);

enum { RUN_SLACK = 64 };

// Regular records that follow one another.
typedef struct {
    uint32_t count;
    bool has_doubled_quotes;
    uint32_t newlines[PAGE_ROWS + RUN_SLACK]; // for each, the index of its last separator
} RecordRun;

// Whether a text has a quote, an escape or anything else that could hide a separator.
bool csv_has_markup(const Dialect *dialect, Str text);

// Appends the separators of at most `most` records from `position` on.
MUST_USE Status csv_index_run(const Dialect *dialect, Str text, size_t position, bool has_markup,
                              uint32_t most, Separators *separators, RecordRun *run);

CsvSplitter csv_splitter(const Dialect *dialect);
