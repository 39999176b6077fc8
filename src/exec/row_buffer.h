// Keeps rows beyond the life of their pages, as a list of pieces.
#pragma once

#include "data/order.h"

// Some rows: one vector for each column.
typedef struct {
    const Vector *const *columns;
    uint32_t rows;
} Piece;

typedef LIST(Piece) PieceList;

typedef struct KeptColumn KeptColumn;

// `row_buffer_start` makes an empty one.
typedef struct {
    size_t width;
    PieceList pieces; // flat or constant
    size_t rows;
    size_t values; // of all columns, counting a null as one
    Arena arrays;
    Arena text;
    Arena entry_text; // of constants and dictionaries' entries
    KeptColumn *columns;
} RowBuffer;

static inline RowBuffer row_buffer_start(Budget *budget, size_t width) {
    Arena empty = {.budget = budget};
    return (RowBuffer){.width = width, .arrays = empty, .text = empty, .entry_text = empty};
}

// Copies the rows. The bytes of a dictionary's entry are copied once, however many rows hold it.
MUST_USE Status row_buffer_append(RowBuffer *buffer, Piece piece);

static inline size_t row_buffer_size(const RowBuffer *buffer) {
    return buffer->arrays.size + buffer->text.size + buffer->entry_text.size;
}

// Moves the first `limit` rows, in order, to `arena` and forgets them all. Strings of dictionaries
// stay in the buffer; the others are laid out in their new order, for whoever reads them next.
MUST_USE Status row_buffer_move_sorted(RowBuffer *buffer, Ordering ordering, uint64_t limit,
                                       Arena *scratch, Arena *arena, Piece *sorted);

// Leaves an empty buffer that can be used again.
void row_buffer_free(RowBuffer *buffer);

// The functions below copy no string bytes.

MUST_USE Status piece_slice(Piece piece, size_t width, uint32_t first, uint32_t count, Arena *arena,
                            Piece *slice);

// One column of all the pieces, flat. There must be at least one. NULL when memory runs out.
MUST_USE const Vector *pieces_column(const PieceList *pieces, size_t column, Arena *arena);

// The first `limit` rows of all the pieces in order, in `arena`. Resets `scratch`.
MUST_USE Status pieces_sort(const PieceList *pieces, size_t width, Ordering ordering,
                            uint64_t limit, Arena *scratch, Arena *arena, Piece *sorted);
