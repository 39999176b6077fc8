// Opens a data or delete file with its format, and shows it under the table's columns.
#pragma once

#include "plan.h"

// How to read like files.
typedef struct {
    SourceConfig config; // for their format
    const Table *table;
    const Columns *columns;
    ScanRequest request;
} Projection;

Projection projection_of(const Table *table, const Columns *columns, const uint32_t *wanted,
                         size_t wanted_count);

typedef struct {
    int64_t first_row; // in the file
    Split *split;
} RowGroup;

typedef LIST(RowGroup) RowGroups;

// Lists all the row groups. They are closed with the arena, and so is the input, which is opened
// unless it is given. Their messages name the file.
MUST_USE Status projection_open(const Projection *projection, const PlannedFile *file,
                                InputFile *input, Arena *arena, RowGroups *groups, Error *error);

// Takes the wanted columns of a batch, in the order of the request.
typedef Status (*BatchTaker)(void *state, const Vector *const *columns, uint32_t rows,
                             Error *error);

// Reads a whole delete file.
MUST_USE Status projection_read(const Projection *projection, const PlannedFile *file,
                                BatchTaker take, void *state, Error *error);
