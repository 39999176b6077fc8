// Deletes by position: delete files and deletion vectors. Both are read before the rows are, so the
// number of rows that are left is known without opening a data file.
#pragma once

#include "base/buffer.h"
#include "plan.h"

// The deleted rows of one data file.
typedef struct {
    const PlannedFile *file;
    Buffer rows; // of uint32_t, ascending and distinct; the caller frees it
    bool has_vector;
} DeletedRows;

// Reads those of the delete files that bear on the targets, whose order it changes.
MUST_USE Status positions_load(const Table *table, const PlannedFiles *deletes,
                               DeletedRows **targets, size_t target_count, Error *error);

// The deleted rows within a range of the file.
const uint32_t *positions_within(const DeletedRows *deleted, RowRange range, size_t *count);
