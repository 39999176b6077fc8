// Grouping without hashing. Where every key column has a small domain (a dictionary's codes, a
// narrow range of integers, a constant), a row's keys make an index into an array that remembers
// their group. Only the first row with each index is looked up in earnest.
#pragma once

#include "functions/aggregate.h"

// What one key column's part of an index means.
typedef struct {
    VectorForm form;
    uint32_t size;
    uint64_t origin;   // a dictionary's identity, a range's start, or a constant's length
    char constant[32]; // its bytes
} KeyDomain;

typedef struct {
    Budget *budget;
    size_t key_count;
    KeyDomain *domains;
    uint64_t rows_seen; // with these domains
    uint32_t *groups;
    size_t capacity;
    bool cleared; // `groups` is of these domains
} GroupCache;

typedef Status (*GroupLookup)(void *state, const Vector *const *keys, uint32_t rows, Arena *scratch,
                              uint32_t *groups);

// Each row's group, through the cache where that pays and through `lookup` otherwise.
MUST_USE Status group_cache_resolve(GroupCache *cache, const Vector *const *keys, uint32_t rows,
                                    GroupLookup lookup, void *state, Arena *scratch, GroupIds *ids);
