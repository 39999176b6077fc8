// Makes a flat column from a batch, by walking from its top-level array down to its leaf.
#pragma once

#include "slots.h"

// `selection` counts from `first_row`. `type` is the column's.
MUST_USE Status column_decode(const Decoder *decoder, ColumnPath path, Type type, int64_t first_row,
                              Selection selection, const Vector **vector);
