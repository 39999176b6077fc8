// Reads some rows of a stripe, each column only when and where it is asked for.
#pragma once

#include "cursor.h"

typedef struct {
    Cursor *root; // NULL until the column is first loaded
    int64_t next_row;
} ColumnState;

typedef struct {
    Reader base;
    Stripe stripe;
    RowRange range;             // what is left of it
    const bool *skipped_groups; // or NULL
    int64_t first_row;          // of the batch
    ColumnState *columns;
} StripeReader;

MUST_USE Status reader_open(const OrcFile *file, size_t stripe, RowRange range,
                            StripeReader **opened, Error *error);
