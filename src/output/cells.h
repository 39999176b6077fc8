// Spells the cells of one column as JSON or as delimited text, a vector at a time. An entry of a
// small dictionary is spelt once, when a row first uses it.
#pragma once

#include "base/buffer.h"
#include "base/context.h"
#include "data/export.h"

// Which of the delimited texts that a spreadsheet takes for formulas get an apostrophe.
typedef enum {
    GUARD_ACTIVE, // see formula_guard_length()
    GUARD_ALL,
    GUARD_NONE,
} FormulaPolicy;

typedef struct {
    Context *context;
    char delimiter; // zero for JSON
    FormulaPolicy formulas;
    bool bare_lists;  // a multivalue is [a, b] rather than JSON
    bool backslashes; // in place of quotes
} Dialect;

// A stretch of CellColumn.text.
typedef struct {
    size_t start;
    size_t length;
} Piece;

// Few enough that the cells of all columns stay in cache until they are joined into rows.
enum { CELL_ROWS = 512 };

typedef struct {
    const Dialect *dialect;
    Str prefix; // starts every cell: a separator, a key. Padded like a vector's string
    Buffer text;
    Piece cells[CELL_ROWS];

    uint32_t most_entries; // of a dictionary whose text is kept
    uint64_t identity;     // of the dictionary whose entries are in `text`
    Buffer entries;        // a Piece for each; `start` is 0 until it is spelt
    Buffer scratch;
    bool warned;
} CellColumn;

void cells_init(CellColumn *column, const Dialect *dialect, Str prefix, size_t column_count);
void cells_free(CellColumn *column);

// Fills in `cells` for at most CELL_ROWS rows.
MUST_USE Status cells_spell(CellColumn *column, const Vector *vector, Arena *arena);

bool cells_have_value(const Vector *vector, uint32_t rows);

// Appends a cell for people to read: null, a value or [a, b], with nothing escaped.
MUST_USE Status cell_append_bare(Cell cell, Buffer *out);

// Reads the option style, which is either esqlake or elasticsearch.
MUST_USE Status style_is_elasticsearch(const Options *options, bool *is, Error *error);

// Appends any text as the dialect spells a string.
MUST_USE Status dialect_append_string(const Dialect *dialect, Str text, Buffer *out);
