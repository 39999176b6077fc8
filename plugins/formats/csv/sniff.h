// Infers from the first records what the options leave open: the line end, the delimiter, where the
// table begins, and whether it has a header. Quoting is never switched off for want of quotes.
#pragma once

#include "formats/csv/field.h"

enum { SNIFFED_RECORDS = 40 };

// A record that is not a blank line.
typedef struct {
    const char *start;
    const char *end; // the next line
    uint32_t width;  // 0 if it is malformed
    uint32_t filled;
    uint32_t used; // fields, up to the last that is filled
    bool follows_gap;
} Probe;

typedef struct {
    const char *limit;
    Probe records[SNIFFED_RECORDS];
    size_t count;
    size_t first; // of the table; what comes before is a title
} Outline;

// Completes `format->dialect`, or else sets `head->needs_more`.
void csv_sniff(CsvFormat *format, Head *head, Outline *outline);

// Whether the table's first record looks like the one after it, rather than like names.
bool csv_begins_with_values(const CsvFormat *format, const Outline *outline);

static inline FieldCursor outline_fields(const Outline *outline, const Dialect *dialect,
                                         size_t record) {
    return (FieldCursor){
        .dialect = dialect, .at = outline->records[record].start, .limit = outline->limit};
}
