// The row that others must come before to be in a top-N, and the test of whole pages against it.
#pragma once

#include "base/buffer.h"
#include "exec/sorter.h"

typedef struct {
    const Sorter *sorter;
    const Vector **keys; // one row, in the sorter's layout; NULL until it is set
    Arena arena;

    // How each entry of the first key's latest dictionary compares.
    uint64_t identity;
    Buffer entry_verdicts;
} Cutoff;

Cutoff cutoff_start(const Sorter *sorter);
void cutoff_free(Cutoff *cutoff);

// Copies the keys of a row.
MUST_USE Status cutoff_set(Cutoff *cutoff, const Vector *const *columns, uint32_t row);

// Narrows a page to the rows whose first key equals or beats the bound.
MUST_USE Status cutoff_narrow_by_bound(const SortKey *key, Value bound, Page *page, Error *error);

// Narrows a page to the rows that come before the cutoff, which must be set. Loads a key only for
// the rows that the earlier keys have not ruled out.
MUST_USE Status cutoff_narrow(Cutoff *cutoff, const Driver *driver, Page *page);
