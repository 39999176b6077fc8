// The writer behind every format that has a line of text for each row.
#pragma once

#include "esqlake/plugin.h"
#include "output/cells.h"

// All of it lives in the writer's arena. A row is each column's prefix and cell, then `row_end`.
typedef struct {
    Dialect dialect;
    Str header;
    Str *prefixes;
    Str row_end;
    size_t first_row_skip; // bytes that only separate a row from the one before
    Status (*append_footer)(const WriterConfig *config, Buffer *text); // optional
} LineLayout;

// Fills in a layout, with `text` as room to work in.
typedef Status (*LayoutMaker)(const WriterConfig *config, LineLayout *layout, Buffer *text,
                              Arena *arena, Error *error);

// `delimiter` is zero for JSON.
MUST_USE Status lines_open(const WriterConfig *config, char delimiter, LayoutMaker make_layout,
                           Writer **writer, Error *error);
