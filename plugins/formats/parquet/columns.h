// The three kinds of column. Each function decodes the selected rows of the batch that starts at
// `first_row`; they lie past every row that its readers have been asked for before.
#pragma once

#include "chunk.h"

MUST_USE Status flat_load(ChunkReader *reader, int64_t first_row, Selection selection, Arena *arena,
                          const Vector **vector, Error *error);

// A leaf within lists: all its values in a row make one multivalue.
MUST_USE Status list_load(ChunkReader *reader, int64_t first_row, Selection selection, Arena *arena,
                          const Vector **vector, Error *error);

// A map or variant, as JSON text. `readers` has one for each of its leaves.
MUST_USE Status map_load(const Node *map, ChunkReader *const *readers, int64_t first_row,
                         Selection selection, Arena *arena, const Vector **vector, Error *error);

// The rows of a repeated leaf as they are stored: levels, and a value wherever one is defined.
typedef struct {
    Levels *levels;
    size_t count;
    const Vector *values; // NULL if there are none
} Shreds;

MUST_USE Status shreds_read(ChunkReader *reader, int64_t first_row, Selection selection,
                            Arena *arena, Shreds *shreds, Error *error);
