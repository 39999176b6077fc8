// The texts of one column, on their way from a scanner to a vector.
#pragma once

#include "common/text/columns.h"
#include "data/vector.h"

// Everything is in the arena of the page, and may be changed.
typedef struct {
    uint32_t rows;
    uint32_t count;    // of texts
    Str *texts;        // without quotes or escapes; any readable text where it is null
    uint8_t *nulls;    // for each text; or NULL
    uint8_t *quoted;   // for each text, whether it was a JSON string; NULL in a table
    uint32_t *offsets; // as in a vector; NULL when each row has one text
} Cells;

static inline void cells_forget_unused_nulls(Cells *cells) {
    if (cells->nulls && !memchr(cells->nulls, 1, cells->count)) {
        cells->nulls = NULL;
    }
}

// The positions of the texts that are not of the column's type.
typedef LIST(uint32_t) Misfits;

// Parses the texts as the column's type. A misfit is read as null.
MUST_USE Status cells_convert(Cells *cells, const TextColumn *column, const ValueRules *rules,
                              Arena *arena, const Vector **vector, Misfits *misfits);

// The row of a text.
uint32_t cells_row(const Cells *cells, uint32_t position);

// Adds what the texts show of their column's type.
MUST_USE Status cells_examine(const Cells *cells, const ValueRules *rules, Arena *arena,
                              Evidence *evidence);
