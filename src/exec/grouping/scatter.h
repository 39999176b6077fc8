// Holds one feed's rows, divided by the hash of their keys, so that each partition can later be
// grouped in a table that fits in the cache.
//
//     (add*  close  read*)*
#pragma once

#include "exec/grouping/group_table.h"

enum { PARTITION_BITS = 7, PARTITION_COUNT = 1 << PARTITION_BITS };

// Which columns decide a row's partition. Each level goes by other bits of their hash.
typedef struct {
    size_t first_key;
    size_t key_count;
    unsigned level;
    size_t marked_keys; // how many keys make a mark; 0 if rows have none
} Partitioning;

// Some bits of a hash of all the keys.
typedef uint16_t Mark;
#define MARK_MAX UINT16_MAX

typedef struct Scatter Scatter;
typedef struct ColumnForm ColumnForm;

// Some rows of one partition.
typedef struct ScatterBlock ScatterBlock;
struct ScatterBlock {
    ScatterBlock *next;
    const ColumnForm *forms;
    uint32_t rows;
    char *lanes[];
};

// Only if the partitioning marks rows.
static inline const Mark *scatter_marks(const ScatterBlock *block) {
    return (const Mark *)block->lanes[0];
}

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

// Thread-safe.
MUST_USE Status scatter_read(const Scatter *scatter, const ScatterBlock *block, Arena *arena,
                             FeedRows *rows);
