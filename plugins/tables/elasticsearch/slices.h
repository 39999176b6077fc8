// Shares out the documents of a scan among readers, and counts them.
#pragma once

#include "tables/elasticsearch/indices.h"

// All of them, for one reader.
Slice slice_whole(const Indices *indices);

// Never more slices of an index than it has shards: a cluster cuts a shard only at great cost.
MUST_USE Status slices_plan(Indices *indices, json_t *query, Arena *arena, SliceList *slices,
                            int64_t *total, Error *error);

// Adds a slice's count to the total.
MUST_USE Status slice_count(Indices *indices, const Line *line, Slice slice, json_t *query,
                            int64_t *total, Error *error);

// A search's `query` and `slice`. The latter may be NULL.
MUST_USE Status slice_spell(Slice slice, json_t *query, Arena *arena, Inquiry *inquiry);
