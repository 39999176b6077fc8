// Decides when work on a dictionary-coded vector is done once for each entry rather than for each
// row, and holds the memory of the result while pages bring the same dictionary.
#pragma once

#include "base/context.h"
#include "data/vector.h"

typedef struct {
    Arena arena;
    uint64_t identity;
    uint64_t rows_seen; // with this dictionary
    bool filled;
} EntryCache;

typedef enum {
    ENTRIES_NOT_WORTH_IT, // work on the rows
    ENTRIES_TO_COMPUTE,   // work on the entries in the cache's arena, then set `filled`
    ENTRIES_CACHED,
} EntryChoice;

// The cache is freed with `owner`.
MUST_USE Status entry_cache_start(EntryCache *cache, Arena *owner);

// Takes a vector of any form.
EntryChoice entry_cache_choose(EntryCache *cache, const Vector *vector);

// A result for each entry, as the flat vector of a new dictionary. NULL when memory runs out.
MUST_USE const Vector *entry_cache_keep(EntryCache *cache, const Vector *result, Context *context);
