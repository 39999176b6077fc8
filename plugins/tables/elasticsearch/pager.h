// Pages through one slice, on one thread.
//
// Hits are sorted by their number in their shard, which costs the cluster nothing. Hits of
// different shards may tie on it, and `search_after` would skip the ties that a page had no room
// for. So a full page gives up its last ties, and the next one starts with them.
#pragma once

#include "tables/elasticsearch/hits.h"

typedef struct {
    const Line *line;
    HitScanner *scanner;
    Slice slice;
    Str search; // all that its requests share
    Buffer cursor;
    int64_t size; // of the next page
    Hits *hits;   // of the request in hand
} Pager;

// It is freed with the arena, and must stay at its address.
MUST_USE Status pager_start(Pager *pager, const Line *line, HitScanner *scanner,
                            const Retrieval *retrieval, Slice slice, Arena *arena);

// The next page, which is empty at the end. With `enough` rows it need not be followed by another.
MUST_USE Status pager_next(Pager *pager, int64_t enough, Hits **hits, Error *error);
