// Spells filters and searches in the Query DSL.
#pragma once

#include "esqlake/delegate.h"
#include "tables/elasticsearch/mapping.h"

typedef LIST(uint32_t) ColumnNumbers;

typedef struct {
    json_t *query; // finds every row that the filter is true of; lives as long as the arena
    // It finds no others, provided that no row has several values in a compared field.
    bool is_exact;
    ColumnNumbers compared;
} Translation;

// `filter` may be NULL.
MUST_USE Status query_from_filter(const Mapping *mapping, const Predicate *filter, Arena *arena,
                                  Translation *translation);

// `*query` is NULL if the cluster cannot decide it.
MUST_USE Status query_from_search(const Mapping *mapping, const Search *search, Arena *arena,
                                  json_t **query);

// Appends the column unless it is there.
MUST_USE Status columns_add(ColumnNumbers *columns, uint32_t column, Arena *arena);
