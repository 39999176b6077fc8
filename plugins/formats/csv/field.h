// Reads fields one at a time, in any dialect. This defines the syntax; structure.h is a quicker
// way through the records that need no more than delimiters and quotes.
#pragma once

#include "base/formula.h"
#include "formats/csv/dialect.h"

typedef enum {
    FIELD_SOUND,
    FIELD_TEXT_AFTER_QUOTE,
    FIELD_UNCLOSED_QUOTE,
    FIELD_MAY_BE_ROWS, // only a reader that knows the table's width can tell
} FieldFault;

typedef struct {
    Str content;     // between any quotes, and still escaped
    const char *end; // the delimiter or newline after it, or the end of the text
    bool quoted;
    bool ran_out; // more text could change what it is
    FieldFault fault;
} CsvField;

CsvField csv_scan_field(const Dialect *dialect, const char *at, const char *limit);

// The fields of one record: start with {dialect, at, limit}.
typedef struct {
    const Dialect *dialect;
    const char *at; // finally, the next record
    const char *limit;
    bool ended;
    bool ran_out;
} FieldCursor;

bool csv_next_field(FieldCursor *cursor, CsvField *field);

// The end of the comment line at `at`; or `at` if there is none; or NULL if the text ends in it.
const char *csv_skip_comment(const Dialect *dialect, const char *at, const char *limit);

// Resolves doubled quotes and escapes. Copies the text only if it has any.
MUST_USE Status csv_unescape(const Dialect *dialect, bool quoted, Arena *arena, Str *text);

// The content, less the guard with which our own output keeps a formula text.
static inline Str csv_unguard(const Dialect *dialect, CsvField field) {
    bool may_be_guarded = field.quoted && field.content.length && *field.content.data == '\'' &&
                          dialect->quote == '"';
    return may_be_guarded && dialect->unguards_formulas ? formula_unguard(field.content)
                                                        : field.content;
}
