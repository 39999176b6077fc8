// Keys as bits that are equal exactly when the keys are.
#pragma once

#include "data/vector.h"

// A key column, flat and without offsets, which a vector may have though no row holds several
// values. NULL when memory runs out.
MUST_USE const Vector *key_flatten(const Vector *key, Arena *arena);

// A word for each row of a flat vector of any storage but strings. Those of nulls are unspecified.
MUST_USE Status key_words(const Vector *flat, Arena *arena, const uint64_t **words);

// A hash of each row's keys, which depends on their values alone and not on their form.
MUST_USE Status key_hashes(const Vector *const *keys, size_t key_count, uint32_t rows, Arena *arena,
                           uint64_t **hashes);
