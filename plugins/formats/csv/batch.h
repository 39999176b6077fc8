// A batch of a table's rows, as positions in its text, and the cells that are cut from them.
#pragma once

#include "formats/csv/structure.h"

typedef struct {
    const Dialect *dialect;
    Str text;
    uint32_t width; // columns

    // Field c of row r lies between separators firsts[r] + c and firsts[r] + c + 1.
    Separators separators;
    uint32_t rows;
    uint32_t firsts[PAGE_ROWS];
    uint32_t widths[PAGE_ROWS];

    bool has_markup;
    bool has_doubled_quotes;
    bool has_irregular_rows; // or short ones
    bool met_guards;         // set when cutting takes one off a formula
} CsvBatch;

// The first separator stands before the text, and so wraps around.
static inline uint32_t batch_field_start(const CsvBatch *batch, uint32_t separator) {
    return batch->separators.positions[separator] + 1;
}

MUST_USE Status csv_batch_cells(CsvBatch *batch, uint32_t column, Selection selection, Arena *arena,
                                Cells *cells);
