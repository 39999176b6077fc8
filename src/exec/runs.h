// Merges sorted runs, in memory or on disk, without comparing row by row.
//
// The first row of each block of a run is a fence. Sorting the fences of all runs cuts the result
// into parts of about one size. A part is a slice of each run, and is sorted anew in the cache, on
// any thread. Ties are in the order of the runs.
#pragma once

#include "exec/row_buffer.h"
#include "exec/spill.h"

// What all the runs of one sort have in common.
typedef struct {
    Context *context;
    size_t width;
    Ordering ordering;
    uint64_t limit;    // rows past this many are of no use
    size_t part_size;  // about how many bytes to sort at a time
    size_t block_size; // and to read from disk at a time
    SpillFile *file;
} SortLayout;

typedef struct {
    uint64_t first_row;
    SpillExtent extent;
} RunBlock;

typedef struct {
    uint64_t rows;
    const Vector *const *columns; // NULL once on disk
    const RunBlock *blocks;
    size_t block_count;
    const Vector *const *fences; // a row for each block; only the key columns
    unsigned level;              // how many times its rows have been written
    Arena arena;                 // for the blocks and fences of a run on disk
} Run;

typedef LIST(Run) RunList;

// A run in memory. It points to the rows.
MUST_USE Status run_from_rows(const SortLayout *layout, Piece sorted, Arena *arena, Run *run);

// Finds a row of runs in memory that at least `limit` rows come before, if there is one. It has
// only the key columns, and `*cutoff` is NULL otherwise.
MUST_USE Status runs_find_cutoff(const SortLayout *layout, const Run *runs, size_t count,
                                 Arena *arena, const Vector *const **cutoff, uint32_t *row);

// Merges some runs into one on disk. The caller frees its arena, even on failure.
MUST_USE Status run_write(const SortLayout *layout, const Run *runs, size_t count, Run *run,
                          Error *error);

typedef struct {
    const SortLayout *layout;
    const Run *runs;
    size_t run_count;
    const uint32_t **places; // by run and block: where the fence comes among all
    LIST(struct MergeCut) cuts;
    size_t part_count;
} Merge;

MUST_USE Status merge_plan(const SortLayout *layout, const Run *runs, size_t count, Arena *arena,
                           Merge *merge);

// The rows of a part, of which there may be none. Thread-safe. Resets `scratch`.
MUST_USE Status merge_part(const Merge *merge, size_t part, Arena *scratch, Arena *arena,
                           Piece *rows, Error *error);
