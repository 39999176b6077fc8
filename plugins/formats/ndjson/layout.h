// How the records of a JSON file are laid out, and where each begins.
#pragma once

#include "common/text/format.h"

typedef enum {
    LAYOUT_LINES,    // a record is on one line, so a malformed one can be skipped
    LAYOUT_SEQUENCE, // records follow each other, and may span lines
    LAYOUT_ARRAY,    // they are the elements of one array
} Layout;

typedef struct {
    TextFormat format;
    Layout layout;
    Splitter splitter;
} JsonFormat;

MUST_USE Status json_read_head(TextFormat *format, Head *head, Error *error);
