// The start and the end of an aggregation: merging what the threads have made, and reading it.
#include "base/parallel.h"
#include "exec/grouping/aggregation_state.h"
#include "exec/grouping/dense.h"

enum {
    // Threads' tables are merged by one thread when they have at most this much to move.
    MOST_MERGED_GROUPS = 16 << 10,
    MOST_MERGED_BYTES = 4 << 20,
    DEEPEST_LEVEL = 3,
};

static Status create_at_level(Context *context, const GroupLayout *layout, unsigned level,
                              unsigned threads, Aggregation **created) {
    Aggregation *self;
    TRY_ALLOC(self = memory_zeroed(context->budget, sizeof *self + threads * sizeof(Local)));
    self->context = context;
    self->layout = layout;
    self->partitioning = (Partitioning){
        .level = level, .marked_keys = layout->sifted_by && !level ? layout->key_count : 0};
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

Status aggregation_create(Context *context, const GroupLayout *layout, uint64_t expected_rows,
                          Aggregation **aggregation) {
    TRY(create_at_level(context, layout, 0, context->threads, aggregation));
    (*aggregation)->expected_rows = expected_rows;
    return STATUS_OK;
}

void aggregation_destroy(Aggregation *self) {
    if (!self) {
        return;
    }
    for (unsigned i = 0; i < self->threads; i++) {
        group_table_destroy(self->locals[i].dense);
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

static Status finish_hashed(Aggregation *self, Error *error) {
    if (!self->partitioning.key_count && (locals_are_small(self) || !self->layout->key_count)) {
        self->hashed_parts = 1;
        Destination to = DESTINATION(into_table, self, &self->whole, error);
        return destination_close(&to, merge_locals(self, &to));
    }
    self->hashed_parts = PARTITION_COUNT;
    return parallel_for(self->context, self->threads, self->threads, finish_local, self, error);
}

Status aggregation_finish(Aggregation *self, size_t *part_count, Error *error) {
    for (unsigned i = 0; i < self->threads; i++) {
        if (self->locals[i].table) {
            TRY(adopt_window(self, &self->locals[i], error));
        }
    }
    TRY(finish_hashed(self, error));
    *part_count = self->hashed_parts + dense_part_count(self->window);
    return STATUS_OK;
}

// ---- Reading

static Status read_table(GroupTable **table, Destination *to, GroupConsumer consume, void *state) {
    Arena *arena = to->scratch;
    bool yields_states = to->aggregation->layout->yields_states;
    for (uint32_t first = 0; first < group_table_count(*table); first += PAGE_ROWS) {
        FeedRows groups;
        arena_reset(arena);
        TRY((yields_states ? group_table_save : group_table_finish)(*table, first, arena, &groups,
                                                                    to->error));
        if (groups.count) {
            TRY(consume(state, groups, arena));
        }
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
    bool sifts = can_sift(self, part);
    if (!*table) {
        TRY(group_table_create(self->context, self->layout, table));
    }
    // Partitions are much alike, so the last one tells how much room this one needs.
    TRY(group_table_reserve(*table, self->last_part_groups / 16 * 17));
    TRY(sifts ? move_sifted(part, to) : move_unmerged(self, part, to));
    self->last_part_groups = group_table_count(*table);
    return read_table(table, to, consume, state);
}

// The target is a dense table that covers the rows.
static Status into_dense(Destination *to, FeedRows rows) {
    return group_table_add_dense(to->target, &rows, to->scratch, to->error);
}

static Status read_dense_part(Aggregation *self, size_t part, GroupConsumer consume, void *state,
                              Error *error) {
    GroupTable *merged;
    TRY(group_table_create_dense(self->context, self->layout, dense_part_window(self->window, part),
                                 &merged));
    Destination to = DESTINATION(into_dense, self, merged, error);
    Status status = STATUS_OK;
    for (unsigned i = 0; i < self->threads && !status; i++) {
        if (self->locals[i].dense) {
            status =
                move_groups(self->locals[i].dense, part * DENSE_PART, (part + 1) * DENSE_PART, &to);
        }
    }
    if (!status) {
        status = read_table(&merged, &to, consume, state);
    }
    group_table_destroy(merged);
    return destination_close(&to, status);
}

// A partition that may not fit in memory goes through an aggregation of its own.
static Status read_through(Aggregation *inner, Aggregation *self, size_t part,
                           GroupConsumer consume, void *state, Error *error) {
    Destination to = DESTINATION(into_local, inner, &inner->locals[0], error);
    Status status = move_table(&self->partitions[part].table, &to);
    TRY(destination_close(&to, status ? status : move_unmerged(self, part, &to)));
    size_t part_count;
    TRY(aggregation_finish(inner, &part_count, error));
    for (size_t i = 0; i < part_count; i++) {
        TRY(aggregation_read(inner, i, consume, state, error));
    }
    return STATUS_OK;
}

void aggregation_want_count(Aggregation *self, int64_t least) {
    self->least_count = least;
}

Status aggregation_read(Aggregation *self, size_t part, GroupConsumer consume, void *state,
                        Error *error) {
    if (part >= self->hashed_parts) {
        return read_dense_part(self, part - self->hashed_parts, consume, state, error);
    }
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
    Destination to = DESTINATION(into_table, self, &partition->table, error);
    return destination_close(&to, self->whole ? read_table(&self->whole, &to, consume, state)
                                              : read_partition(self, part, &to, consume, state));
}
