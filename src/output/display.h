// Text as a terminal shows it. Whatever could move the cursor, reorder a line or fail to decode is
// spelt as an escape.
#pragma once

#include "base/str.h"

typedef struct {
    char bytes[8];
    uint8_t length;
    uint8_t width; // in columns
} Glyph;

// Takes the first character off a text that is not empty.
Glyph display_next(Str *text);

// Appends as much of the text as fits to a C string of `capacity` bytes. Returns the added width.
size_t display_append(char *string, size_t capacity, Str text);
