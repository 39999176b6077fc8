// Holds one feed's rows, divided by the hash of their keys, so that each partition can later be
// grouped in a table that fits in the cache.
//
//     add*  close  read*
#pragma once

#include "exec/grouping/group_table.h"

enum { PARTITION_BITS = 7, PARTITION_COUNT = 1 << PARTITION_BITS };

typedef struct Scatter Scatter;

// Each `level` divides by other bits of the hash. `rows` shows the feed and its types.
MUST_USE Status scatter_create(Context *context, size_t key_count, FeedRows rows, unsigned level,
                               Scatter **scatter);
void scatter_destroy(Scatter *scatter);

Feed scatter_feed(const Scatter *scatter);
size_t scatter_size(const Scatter *scatter); // in bytes

MUST_USE Status scatter_add(Scatter *scatter, FeedRows rows, Arena *scratch);
MUST_USE Status scatter_close(Scatter *scatter);

// The next rows of a partition, about a page of them; none at the end. `*cursor` starts at 0.
// Thread-safe.
MUST_USE Status scatter_read(const Scatter *scatter, size_t partition, size_t *cursor, Arena *arena,
                             FeedRows *rows);
