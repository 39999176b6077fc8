// Flattens JSON objects into columns, checking all of their syntax but not their UTF-8. Nested and
// dotted keys name the same column, and each element of an array is a value of the array's key.
// It knows nothing of files, so any text that holds objects can use it. One thread at a time.
#pragma once

#include "common/text/json_column.h"
#include "common/text/json_keys.h"

enum { JSON_MAX_DEPTH = 256, JSON_MAX_PATH = 8192 };

// Says where the values of a dotted name go: to a column that stays at its address, or to NULL.
// It is asked when a key is first met, and may be asked again.
typedef Status (*JsonResolver)(void *owner, Str path, JsonColumn **column, Error *error);

typedef struct {
    JsonResolver resolve;
    void *owner;
    bool single_line; // a newline ends the text, rather than being white space
    JsonKeys keys;

    Str text;
    Buffer bitmaps; // of the bytes that end or escape a string, and then of:
    const char *non_digits;
    uint32_t row;
    unsigned depth;
    Error *error;

    // After a failure. STATUS_OK stands for bad syntax.
    Status status;
    size_t fault;
    const char *reason;
} JsonScanner;

MUST_USE Status json_scanner_init(JsonScanner *scanner, Budget *budget, JsonResolver resolve,
                                  void *owner);
void json_scanner_free(JsonScanner *scanner);

// The text is under 4 GB, and is followed by a NUL and MEMORY_PADDING.
MUST_USE Status json_scanner_start(JsonScanner *scanner, Str text);

// Scans the object whose `{` is at `*position` as a row of a batch, and moves to its end. On
// failure it moves to the fault instead, and the columns may hold a part of the row.
bool json_scan_object(JsonScanner *scanner, size_t *position, uint32_t row, Error *error);
