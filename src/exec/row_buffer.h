// Keeps rows beyond the life of their pages, as a list of pieces.
#pragma once

#include "data/order.h"

// Some rows: one vector for each column.
typedef struct {
    const Vector *const *columns;
    uint32_t rows;
} Piece;

typedef LIST(Piece) PieceList;

typedef struct KeptEntries KeptEntries;

// `row_buffer_start` makes an empty one.
typedef struct {
    size_t width;
    PieceList pieces; // flat or constant
    size_t rows;
    Arena arrays;
    Arena text; // apart, so that rows can be rearranged without moving their strings
    KeptEntries *entries;
} RowBuffer;

static inline RowBuffer row_buffer_start(Budget *budget, size_t width) {
    return (RowBuffer){.width = width, .arrays = {.budget = budget}, .text = {.budget = budget}};
}

// Copies the rows. The bytes of a dictionary's entry are copied once, however many rows hold it.
MUST_USE Status row_buffer_append(RowBuffer *buffer, Piece piece);

static inline size_t row_buffer_size(const RowBuffer *buffer) {
    return buffer->arrays.size + buffer->text.size;
}

// Forgets the rows, but keeps their strings.
void row_buffer_clear(RowBuffer *buffer);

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
