// What the files of an aggregation share.
#pragma once

#include "base/buffer.h"
#include "exec/grouping/aggregation.h"
#include "exec/grouping/scatter.h"
#include "exec/spill.h"

typedef struct {
    pthread_mutex_t lock;
    GroupTable *table;
    Buffer spilled; // where its rows lie in the file
    size_t spilled_bytes;
} Partition;

// One thread's part.
typedef struct {
    GroupTable *dense;
    GroupTable *table; // for the keys that `dense` does not take
    uint64_t rows;     // since the table was last judged
    uint32_t judged_groups;
    uint32_t next_room; // a table that is given up early is likely followed by one like it
    int64_t bypass_rows;
    size_t sampled_size; // of the scatters, when they last proved not worth draining
    Arena arena;
    LIST(Scatter *) scatters; // one for each feed
} Local;

struct Aggregation {
    Context *context;
    const GroupLayout *layout;
    unsigned threads;
    SpillFile *file;
    pthread_mutex_t lock;
    Partitioning partitioning; // has no key until something is to be scattered
    KeyWindow window;          // of the dense tables; it can only be set before that
    atomic_bool has_window;
    uint64_t expected_rows;
    _Atomic int64_t least_count; // of a wanted group
    atomic_bool spilling;
    atomic_size_t partition_bytes; // of their tables
    atomic_size_t last_part_groups;
    size_t hashed_parts; // the dense ones follow
    GroupTable *whole;   // after `finish`, if nothing was scattered
    Partition partitions[PARTITION_COUNT];
    Local locals[];
};

// A part of the memory limit, for one thread.
static inline size_t thread_share(const Aggregation *self, size_t divisor) {
    return budget_limit(self->context->budget) / divisor / self->context->threads;
}

// Whether something of this size should be given up for lack of memory.
static inline bool must_shed(const Aggregation *self, size_t size) {
    return size > thread_share(self, 64) && budget_is_tight(self->context->budget);
}

// ---- Moving rows from where they lie to a destination

typedef struct Destination Destination;
struct Destination {
    Status (*take)(Destination *self, FeedRows rows);
    Aggregation *aggregation;
    void *target;
    Arena *scratch; // reset before each batch
    Error *error;
};

// With a scratch arena that lasts as long as the enclosing block.
#define DESTINATION(take, aggregation, target, error)                                             \
    ((Destination){take, aggregation, target, &(Arena){.budget = (aggregation)->context->budget}, \
                   error})

// Resets its scratch memory, and checks for cancellation.
MUST_USE Status destination_next_batch(Destination *to);

// Frees the destination's memory, and passes on how the moves went.
MUST_USE Status destination_close(Destination *to, Status status);

// The saved states of the groups in [first, end).
MUST_USE Status move_groups(GroupTable *table, size_t first, size_t end, Destination *to);

// All the saved states of the table, if there is one. It is destroyed.
MUST_USE Status move_table(GroupTable **table, Destination *to);

MUST_USE Status move_scattered(const Local *local, size_t partition, Destination *to);
MUST_USE Status move_spilled(SpillFile *file, const Partition *partition, Destination *to);

// Whether small groups are unwanted, and all the partition's rows still lie in the scatters.
bool can_sift(const Aggregation *self, size_t partition);

// Moves all the threads' rows of a partition, except many of those whose groups are too small.
MUST_USE Status move_sifted(size_t partition, Destination *to);

// Ways to take rows, with what their target is.
MUST_USE Status into_table(Destination *to, FeedRows rows);   // a table's place; made if need be
MUST_USE Status into_scatter(Destination *to, FeedRows rows); // a Local
MUST_USE Status into_local(Destination *to, FeedRows rows);   // a Local

// ---- A thread's part

// Moves the groups that belong in a dense table there, once there is a window.
MUST_USE Status adopt_window(Aggregation *self, Local *local, Error *error);
MUST_USE Status scatter_local_table(Aggregation *self, Local *local, Error *error);
MUST_USE Status close_scatters(Local *local);

// Empties the scatters into the partitions' tables, or to disk.
MUST_USE Status drain_scatters(Aggregation *self, Local *local, Error *error);
void drop_scatters(Local *local);
