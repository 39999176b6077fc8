// The rows that an aggregation takes.
#pragma once

#include "exec/grouper.h"

// Rows come from feeds. A feed's rows have the keys, then the inputs of that feed's aggregates.
// Saved states are a feed too, with every aggregate's partial columns after the keys.
typedef uint32_t Feed;
#define SAVED_STATES ((Feed)UINT32_MAX)

// Once they are expanded, no row of a key column holds several values.
typedef struct {
    Feed feed;
    uint32_t count;
    size_t width;
    const Vector **columns;
} FeedRows;

// Keeps the selected rows. The columns before `first_column` are left as they are.
MUST_USE Status feed_rows_take(FeedRows *rows, size_t first_column, Selection selection,
                               Arena *arena);

typedef struct {
    Context *context;
    size_t key_count;
    Status (*take)(void *user, FeedRows rows, Arena *scratch, Error *error);
    void *user;
} FeedExpansion;

// Hands on a row for each combination of a row's keys: in parts, where they are many.
MUST_USE Status feed_rows_expand(const FeedExpansion *expansion, FeedRows rows, Arena *scratch,
                                 Error *error);
