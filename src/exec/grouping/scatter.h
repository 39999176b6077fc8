// Holds one feed's rows, divided by the hash of their keys, so that each partition can later be
// grouped in a table that fits in the cache.
//
//     add*  close  read*
#pragma once

#include "exec/grouping/group_table.h"

enum { PARTITION_BITS = 7, PARTITION_COUNT = 1 << PARTITION_BITS };

// Which columns decide a row's partition. Each level goes by other bits of their hash.
typedef struct {
    size_t first_key;
    size_t key_count;
    unsigned level;
} Partitioning;

typedef struct Scatter Scatter;
typedef struct ScatterBlock ScatterBlock;

// `rows` shows the feed and its types.
MUST_USE Status scatter_create(Context *context, Partitioning partitioning, FeedRows rows,
                               Scatter **scatter);
void scatter_destroy(Scatter *scatter);

Feed scatter_feed(const Scatter *scatter);
size_t scatter_size(const Scatter *scatter); // in bytes

MUST_USE Status scatter_add(Scatter *scatter, FeedRows rows, Arena *scratch);
MUST_USE Status scatter_close(Scatter *scatter);

// NULL if the partition has no row.
const ScatterBlock *scatter_first_block(const Scatter *scatter, size_t partition);

// Reads a block, and moves on to the partition's next or to NULL. Thread-safe.
MUST_USE Status scatter_read(const Scatter *scatter, const ScatterBlock **block, Arena *arena,
                             FeedRows *rows);
