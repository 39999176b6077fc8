// Groups rows from many threads, in any amount of memory.
//
// Each thread first aggregates into a table of its own. If those stay small they are merged, and
// that is all. Otherwise their states, and the rows that a table would hardly reduce, are scattered
// into partitions, and each partition is grouped apart: on any thread, in the cache, and from disk
// if memory ran short. Integer keys that lie close together go to dense tables instead.
//
//     add*  finish  read*
#pragma once

#include "exec/grouping/group_table.h"

typedef struct Aggregation Aggregation;

// The layout must outlive it. `expected_rows` is a guess, or UINT64_MAX.
MUST_USE Status aggregation_create(Context *context, const GroupLayout *layout,
                                   uint64_t expected_rows, Aggregation **aggregation);
void aggregation_destroy(Aggregation *aggregation);

// Threads may call at once, each with its own number below the context's count. Keys may be
// multivalued. May replace the columns.
MUST_USE Status aggregation_add(Aggregation *aggregation, unsigned thread, FeedRows rows,
                                Arena *scratch, Error *error);

// Up to a page of rows with single keys, each as often as its count says. The aggregates must be
// compact.
MUST_USE Status aggregation_add_repeated(Aggregation *aggregation, unsigned thread, FeedRows rows,
                                         const int64_t *counts, Error *error);

// The groups then stand in `*part_count` parts.
MUST_USE Status aggregation_finish(Aggregation *aggregation, size_t *part_count, Error *error);

// Takes up to a page of groups: their keys, then their results. They die with `arena`'s next reset.
typedef Status (*GroupConsumer)(void *state, FeedRows groups, Arena *arena);

// From now on, groups whose count `sifted_by` is lower may be left out. Thread-safe.
void aggregation_want_count(Aggregation *aggregation, int64_t least);

// Once for each part; threads may read different parts at once.
MUST_USE Status aggregation_read(Aggregation *aggregation, size_t part, GroupConsumer consume,
                                 void *state, Error *error);
