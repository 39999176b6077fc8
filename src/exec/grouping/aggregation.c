#include "exec/grouping/aggregation.h"

#include "base/buffer.h"
#include "base/parallel.h"
#include "exec/grouping/scatter.h"
#include "exec/spill.h"

enum {
    // A thread's table is judged each time that it has doubled past this many groups.
    FIRST_JUDGEMENT = 32 << 10,
    // After a poor table, rows are scattered unaggregated for this many times as long.
    BYPASS_FACTOR = 64,
    CACHED_TABLE = 4 << 20,
    LARGEST_LOCAL_TABLE = 96 << 20,
    LARGEST_SCATTER = 256 << 20,
    // Threads' tables are merged by one thread when they have at most this much to move.
    MOST_MERGED_GROUPS = 16 << 10,
    MOST_MERGED_BYTES = 4 << 20,
    DEEPEST_LEVEL = 3,
};

typedef struct {
    Feed feed;
    uint32_t count;
    size_t width;
    SpillExtent extent;
} SpilledRows;

typedef struct {
    pthread_mutex_t lock;
    GroupTable *table;
    Buffer spilled; // of SpilledRows
    size_t spilled_bytes;
} Partition;

typedef struct {
    GroupTable *table;
    uint64_t rows; // since the table was last judged
    uint32_t judged_groups;
    int64_t bypass_rows;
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
    atomic_bool spilling;
    atomic_size_t partition_bytes; // of their tables
    atomic_size_t last_part_groups;
    GroupTable *whole; // after `finish`, if nothing was scattered
    Partition partitions[PARTITION_COUNT];
    Local locals[];
};

static Status create_at_level(Context *context, const GroupLayout *layout, unsigned level,
                              unsigned threads, Aggregation **created) {
    Aggregation *self;
    TRY_ALLOC(self = memory_zeroed(context->budget, sizeof *self + threads * sizeof(Local)));
    self->context = context;
    self->layout = layout;
    self->partitioning.level = level;
    pthread_mutex_init(&self->lock, NULL);
    self->threads = threads;
    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        pthread_mutex_init(&self->partitions[i].lock, NULL);
        self->partitions[i].spilled.budget = context->budget;
    }
    for (unsigned i = 0; i < threads; i++) {
        self->locals[i].arena.budget = context->budget;
    }
    *created = self;
    return spill_create(context, &self->file);
}

Status aggregation_create(Context *context, const GroupLayout *layout, Aggregation **aggregation) {
    return create_at_level(context, layout, 0, context->threads, aggregation);
}

static void drop_scatters(Local *local) {
    for (size_t i = 0; i < local->scatters.count; i++) {
        scatter_destroy(local->scatters.items[i]);
    }
    local->scatters.count = 0;
}

void aggregation_destroy(Aggregation *self) {
    if (!self) {
        return;
    }
    for (unsigned i = 0; i < self->threads; i++) {
        group_table_destroy(self->locals[i].table);
        drop_scatters(&self->locals[i]);
        arena_free(&self->locals[i].arena);
    }
    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        group_table_destroy(self->partitions[i].table);
        buffer_free(&self->partitions[i].spilled);
    }
    group_table_destroy(self->whole);
    if (self->file) {
        spill_destroy(self->file);
    }
    memory_free(self);
}

// ---- Moving rows from where they lie to a destination

typedef struct Destination Destination;
struct Destination {
    Status (*take)(Destination *self, FeedRows rows);
    Aggregation *aggregation;
    void *target;
    Arena scratch; // reset before each batch
    Error *error;
};

static Destination destination(Status (*take)(Destination *, FeedRows), Aggregation *aggregation,
                               void *target, Error *error) {
    return (Destination){
        take, aggregation, target, {.budget = aggregation->context->budget}, error};
}

// Frees the destination's memory, and passes on how the moves went.
static Status destination_close(Destination *to, Status status) {
    arena_free(&to->scratch);
    return status;
}

static Status next_batch(Destination *to) {
    arena_reset(&to->scratch);
    return context_check(to->aggregation->context);
}

// The table, if there is one, is destroyed.
static Status move_table(GroupTable **table, Destination *to) {
    for (uint32_t first = 0; *table && first < group_table_count(*table); first += PAGE_ROWS) {
        FeedRows rows;
        TRY(next_batch(to));
        TRY(group_table_save(*table, first, &to->scratch, &rows, to->error));
        TRY(to->take(to, rows));
    }
    group_table_destroy(*table);
    *table = NULL;
    return STATUS_OK;
}

static Status move_scattered(const Local *local, size_t partition, Destination *to) {
    for (size_t i = 0; i < local->scatters.count; i++) {
        const Scatter *scatter = local->scatters.items[i];
        for (const ScatterBlock *block = scatter_first_block(scatter, partition); block;) {
            FeedRows rows;
            TRY(next_batch(to));
            TRY(scatter_read(scatter, &block, &to->scratch, &rows));
            TRY(to->take(to, rows));
        }
    }
    return STATUS_OK;
}

static Status move_spilled(SpillFile *file, const Partition *partition, Destination *to) {
    const SpilledRows *spilled = (const SpilledRows *)partition->spilled.data;
    for (size_t i = 0; i < partition->spilled.length / sizeof *spilled; i++) {
        FeedRows rows = {spilled[i].feed, spilled[i].count, spilled[i].width, NULL};
        TRY(next_batch(to));
        TRY_ALLOC(rows.columns = ARENA_ARRAY(&to->scratch, const Vector *, rows.width));
        TRY(spill_read(file, spilled[i].extent, &to->scratch, rows.columns, rows.width, to->error));
        TRY(to->take(to, rows));
    }
    return STATUS_OK;
}

// The target is a place for a table, which is made when first needed.
static Status into_table(Destination *to, FeedRows rows) {
    GroupTable **table = to->target;
    if (!*table) {
        TRY(group_table_create(to->aggregation->context, to->aggregation->layout, table));
    }
    GroupIds ids;
    return group_table_add(*table, rows, &to->scratch, &ids, to->error);
}

// The target is a partition.
static Status into_file(Destination *to, FeedRows rows) {
    Partition *partition = to->target;
    SpilledRows spilled = {rows.feed, rows.count, rows.width, {0}};
    TRY(spill_write(to->aggregation->file, rows.columns, rows.width, &spilled.extent, to->error));
    partition->spilled_bytes += spilled.extent.size;
    return buffer_append(&partition->spilled, &spilled, sizeof spilled);
}

// ---- Partitions

static size_t table_size(const GroupTable *table) {
    return table ? group_table_size(table) : 0;
}

// A part of the memory limit, for one thread.
static size_t thread_share(const Aggregation *self, size_t divisor) {
    return budget_limit(self->context->budget) / divisor / self->context->threads;
}

static Status drain_partition(Aggregation *self, const Local *local, size_t index, Error *error) {
    Partition *partition = &self->partitions[index];
    if (budget_is_tight(self->context->budget)) {
        self->spilling = true;
    }
    bool spilling = self->spilling;
    Destination to = spilling ? destination(into_file, self, partition, error)
                              : destination(into_table, self, &partition->table, error);
    pthread_mutex_lock(&partition->lock);
    size_t size_before = table_size(partition->table);
    Status status = spilling ? move_table(&partition->table, &to) : STATUS_OK;
    if (!status) {
        status = move_scattered(local, index, &to);
    }
    self->partition_bytes += table_size(partition->table) - size_before;
    pthread_mutex_unlock(&partition->lock);
    return destination_close(&to, status);
}

static Status close_scatters(Local *local) {
    for (size_t i = 0; i < local->scatters.count; i++) {
        TRY(scatter_close(local->scatters.items[i]));
    }
    return STATUS_OK;
}

// Empties a thread's scatters into the partitions' tables, or to disk.
static Status drain_scatters(Aggregation *self, Local *local, Error *error) {
    TRY(close_scatters(local));
    // Threads start at different partitions, so that they seldom meet.
    size_t start = (size_t)(local - self->locals) * PARTITION_COUNT / self->threads;
    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        TRY(drain_partition(self, local, (start + i) % PARTITION_COUNT, error));
    }
    drop_scatters(local);
    return STATUS_OK;
}

// Whether something of this size should be given up for lack of memory.
static bool must_shed(const Aggregation *self, size_t size) {
    return size > thread_share(self, 64) && budget_is_tight(self->context->budget);
}

// The target is a thread's Local.
static Status into_scatter(Destination *to, FeedRows rows) {
    Aggregation *self = to->aggregation;
    Local *local = to->target;
    Scatter *scatter = NULL;
    size_t size = 0;
    for (size_t i = 0; i < local->scatters.count; i++) {
        size += scatter_size(local->scatters.items[i]);
        if (scatter_feed(local->scatters.items[i]) == rows.feed) {
            scatter = local->scatters.items[i];
        }
    }
    // A drain sweeps all the tables, so it waits for a comparable amount of rows.
    size_t most =
        MIN(MAX(LARGEST_SCATTER, self->partition_bytes / self->threads), thread_share(self, 4));
    if (size > most || must_shed(self, size)) {
        TRY(drain_scatters(self, local, to->error));
        scatter = NULL;
    }
    if (!scatter) {
        TRY(LIST_PUSH(&local->arena, &local->scatters, NULL));
        local->scatters.count--;
        TRY(scatter_create(self->context, self->partitioning, rows, &scatter));
        local->scatters.items[local->scatters.count++] = scatter;
    }
    return scatter_add(scatter, rows, &to->scratch);
}

// ---- Adding

// The first table to be scattered decides for all. If one string key nearly tells its groups
// apart, rows are divided by that alone, so that each string is stored in a single partition.
static void choose_partitioning(Aggregation *self, const GroupTable *table) {
    pthread_mutex_lock(&self->lock);
    Partitioning *by = &self->partitioning;
    if (!by->key_count) {
        bool by_one = by->level == 0 && group_table_count(table) >= FIRST_JUDGEMENT &&
                      grouper_find_telling_key(group_table_grouper(table), &by->first_key);
        by->key_count = by_one ? 1 : self->layout->key_count;
    }
    pthread_mutex_unlock(&self->lock);
}

static Status scatter_local_table(Aggregation *self, Local *local, Error *error) {
    if (!local->table) {
        return STATUS_OK;
    }
    choose_partitioning(self, local->table);
    Destination to = destination(into_scatter, self, local, error);
    local->rows = 0;
    local->judged_groups = 0;
    return destination_close(&to, move_table(&local->table, &to));
}

// Of the latest rows, the share that belong to groups in [first, end).
static double share_in(GroupIds ids, uint32_t first, uint32_t end) {
    uint32_t count = 0;
    for (uint32_t row = 0; row < ids.rows; row++) {
        count += group_of(ids, row) - first < end - first;
    }
    return (double)count / ids.rows;
}

static bool has_string_key(const GroupLayout *layout) {
    for (size_t i = 0; i < layout->key_count; i++) {
        if (type_storage(layout->key_types[i]) == STORAGE_STR) {
            return true;
        }
    }
    return false;
}

// A table is given up when its older groups get no rows, as with sorted or unique keys; or when it
// is leaving the cache and still meets many new keys. Strings cost more to scatter, so a table of
// them is kept longer.
static bool is_poor(const Aggregation *self, const Local *local, GroupIds latest,
                    double new_share) {
    if (share_in(latest, 0, latest.limit / 2) < 0.01) {
        return true;
    }
    return group_table_size(local->table) > CACHED_TABLE &&
           new_share > (has_string_key(self->layout) ? 0.6 : 0.4);
}

static Status judge_local_table(Aggregation *self, Local *local, GroupIds latest, Error *error) {
    uint32_t groups = latest.limit;
    size_t size = group_table_size(local->table);
    if (groups >= MAX(FIRST_JUDGEMENT, 2 * local->judged_groups)) {
        double new_share = (groups - local->judged_groups) / (double)local->rows;
        if (is_poor(self, local, latest, new_share)) {
            local->bypass_rows = new_share > 0.4 ? (int64_t)groups * BYPASS_FACTOR : 0;
            return scatter_local_table(self, local, error);
        }
        local->judged_groups = groups;
        local->rows = 0;
    }
    size_t most = thread_share(self, 4);
    if (groups >= FIRST_JUDGEMENT) { // scattering a few groups would not divide their states
        most = MIN(most, LARGEST_LOCAL_TABLE);
    }
    bool too_large = self->layout->key_count && (size > most || must_shed(self, size));
    return too_large ? scatter_local_table(self, local, error) : STATUS_OK;
}

// The target is a thread's Local.
static Status into_local(Destination *to, FeedRows rows) {
    Aggregation *self = to->aggregation;
    Local *local = to->target;
    if (local->bypass_rows > 0) {
        local->bypass_rows -= rows.count;
        return into_scatter(to, rows);
    }
    if (!local->table) {
        TRY(group_table_create(self->context, self->layout, &local->table));
    }
    GroupIds ids;
    TRY(group_table_add(local->table, rows, &to->scratch, &ids, to->error));
    local->rows += rows.count;
    return judge_local_table(self, local, ids, to->error);
}

Status aggregation_add(Aggregation *self, unsigned thread, FeedRows rows, Arena *scratch,
                       Error *error) {
    size_t key_count = self->layout->key_count;
    Selection sources;
    TRY(keys_expand(rows.columns, key_count, rows.count, scratch, &sources));
    for (size_t i = key_count; sources.rows && i < rows.width; i++) {
        TRY_ALLOC(rows.columns[i] = vector_take(rows.columns[i], sources, scratch));
    }
    rows.count = sources.count;
    Destination to = {into_local, self, &self->locals[thread], *scratch, error};
    Status status = into_local(&to, rows);
    *scratch = to.scratch;
    return status;
}

// ---- Finishing

static bool locals_are_small(const Aggregation *self) {
    size_t tables = 0;
    size_t groups = 0;
    size_t bytes = 0;
    for (unsigned i = 0; i < self->threads; i++) {
        const GroupTable *table = self->locals[i].table;
        if (table && tables++) {
            groups += group_table_count(table);
            bytes += group_table_size(table);
        }
    }
    return groups <= MOST_MERGED_GROUPS && (bytes <= MOST_MERGED_BYTES || groups < tables);
}

static Status merge_locals(Aggregation *self, Destination *to) {
    for (unsigned i = 0; i < self->threads; i++) {
        GroupTable **table = &self->locals[i].table;
        if (!self->whole) {
            self->whole = *table;
            *table = NULL;
        }
        TRY(move_table(table, to));
    }
    return self->whole ? STATUS_OK : group_table_create(self->context, self->layout, &self->whole);
}

static Status finish_local(void *aggregation, size_t thread, Error *error) {
    Aggregation *self = aggregation;
    Local *local = &self->locals[thread];
    TRY(scatter_local_table(self, local, error));
    return self->spilling || budget_is_tight(self->context->budget)
               ? drain_scatters(self, local, error)
               : close_scatters(local);
}

Status aggregation_finish(Aggregation *self, size_t *part_count, Error *error) {
    if (!self->partitioning.key_count && (locals_are_small(self) || !self->layout->key_count)) {
        *part_count = 1;
        Destination to = destination(into_table, self, &self->whole, error);
        return destination_close(&to, merge_locals(self, &to));
    }
    *part_count = PARTITION_COUNT;
    return parallel_for(self->context, self->threads, self->threads, finish_local, self, error);
}

// ---- Reading

static Status read_table(GroupTable **table, Arena *arena, GroupConsumer consume, void *state,
                         Error *error) {
    for (uint32_t first = 0; first < group_table_count(*table); first += PAGE_ROWS) {
        FeedRows groups;
        arena_reset(arena);
        TRY(group_table_finish(*table, first, arena, &groups, error));
        TRY(consume(state, groups, arena));
    }
    group_table_destroy(*table);
    *table = NULL;
    return STATUS_OK;
}

static Status move_unmerged(Aggregation *self, size_t part, Destination *to) {
    for (unsigned i = 0; i < self->threads; i++) {
        TRY(move_scattered(&self->locals[i], part, to));
    }
    return move_spilled(self->file, &self->partitions[part], to);
}

static Status read_partition(Aggregation *self, size_t part, Destination *to, GroupConsumer consume,
                             void *state) {
    GroupTable **table = &self->partitions[part].table;
    if (!*table) {
        TRY(group_table_create(self->context, self->layout, table));
    }
    // Partitions are much alike, so the last one tells how much room this one needs.
    TRY(group_table_reserve(*table, self->last_part_groups / 16 * 17));
    TRY(move_unmerged(self, part, to));
    self->last_part_groups = group_table_count(*table);
    return read_table(table, &to->scratch, consume, state, to->error);
}

// A partition that may not fit in memory goes through an aggregation of its own.
static Status read_through(Aggregation *inner, Aggregation *self, size_t part,
                           GroupConsumer consume, void *state, Error *error) {
    Destination to = destination(into_local, inner, &inner->locals[0], error);
    Status status = move_table(&self->partitions[part].table, &to);
    TRY(destination_close(&to, status ? status : move_unmerged(self, part, &to)));
    size_t part_count;
    TRY(aggregation_finish(inner, &part_count, error));
    for (size_t i = 0; i < part_count; i++) {
        TRY(aggregation_read(inner, i, consume, state, error));
    }
    return STATUS_OK;
}

Status aggregation_read(Aggregation *self, size_t part, GroupConsumer consume, void *state,
                        Error *error) {
    Partition *partition = &self->partitions[part];
    if (partition->spilled_bytes > thread_share(self, 12) &&
        self->partitioning.level < DEEPEST_LEVEL) {
        Aggregation *inner = NULL;
        Status status =
            create_at_level(self->context, self->layout, self->partitioning.level + 1, 1, &inner);
        if (!status) {
            status = read_through(inner, self, part, consume, state, error);
        }
        aggregation_destroy(inner);
        return status;
    }
    Destination to = destination(into_table, self, &partition->table, error);
    return destination_close(&to, self->whole
                                      ? read_table(&self->whole, &to.scratch, consume, state, error)
                                      : read_partition(self, part, &to, consume, state));
}
