// Reads one leaf of one row group, forward only. This is what flat and repeated leaves share: the
// open page with its levels, the dictionary, and the making of vectors.
#pragma once

#include "data/vector.h"
#include "pages.h"
#include "values.h"

typedef struct {
    uint8_t repetition;
    uint8_t definition;
} Levels;

typedef struct {
    const Leaf *leaf;
    Arena *arena; // outlives the reader
    PageReader pages;

    Rle repetitions;
    Rle definitions;
    Buffer reversed_levels[2];
    size_t values_offset;
    bool values_started;
    size_t values_behind; // passed over, and skipped only if a later one is wanted
    ValueReader values;

    bool wants_few_rows;      // so it pays to decode just the start of the dictionary
    const Vector *dictionary; // NULL until a value needs it
    uint32_t code_limit;      // its entries, without the one for null
    bool has_all_entries;

    int64_t next_row; // the first that has not begun
    int64_t page_end; // of a flat leaf: the row after the open page
    Buffer levels;    // of a repeated leaf: the open page's Levels
    size_t next_level;
} ChunkReader;

// The reader is closed when the arena is freed.
MUST_USE Status chunk_open(const RowGroup *group, const Leaf *leaf, Arena *arena,
                           ChunkReader **reader, Error *error);

// Opens the page whose header pages_next() has found, and starts on its levels.
MUST_USE Status chunk_open_page(ChunkReader *reader, Error *error);

MUST_USE Status chunk_load_dictionary(ChunkReader *reader, Error *error);

// Takes the next values of the page. Picks must not be empty.
MUST_USE Status chunk_read_values(ChunkReader *reader, Picks picks, Arena *arena, Vector **vector,
                                  Error *error);

// Spreads a vector of chunk_read_values() over `rows` rows, of which those marked are null.
MUST_USE Status chunk_insert_nulls(ChunkReader *reader, const uint8_t *nulls, uint32_t rows,
                                   Arena *arena, Vector **vector);

// The vectors that one batch takes from several pages.
typedef LIST(const Vector *) Parts;

// Call before leaving a page, since the last part may point into it.
MUST_USE Status parts_detach(Parts *parts, Arena *arena);

// There must be at least one part.
MUST_USE Status parts_join(const Parts *parts, const ChunkReader *reader, Arena *arena,
                           const Vector **vector);
