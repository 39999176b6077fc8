// What a scan may ask of a top-N operator.
#pragma once

#include "exec/operator.h"

// Once some driver holds a full set of rows whose first keys are not null: a value of the first
// key that a row must equal or beat to be in the result. Thread-safe; a string is copied.
MUST_USE Status top_bound(Operator *top, Arena *arena, Value *bound, bool *known);

// Drops the rows that fall short of that bound from a page that has the first key. Leaves
// strings alone, since ordering them costs more than most work that it would spare.
MUST_USE Status top_narrow(Operator *top, Page *page, Error *error);

// After `finish`: one carried column of all the rows that were kept.
MUST_USE Status top_column(Operator *top, const Column *column, Arena *arena, const Vector **vector,
                           Error *error);
