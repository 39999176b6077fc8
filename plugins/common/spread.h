// Files store no value for a null. These give each of `rows` rows its slot, taking the next dense
// value wherever `nulls` has a 0. There must be at least one such row. NULL when memory runs out.
#pragma once

#include "base/arena.h"
#include "data/type.h"

// Strings that were contiguous stay so.
MUST_USE const void *spread_values(Type type, const void *dense, const uint8_t *nulls,
                                   uint32_t rows, Arena *arena);

MUST_USE const uint32_t *spread_codes(const uint32_t *dense, uint32_t null_code,
                                      const uint8_t *nulls, uint32_t rows, Arena *arena);
