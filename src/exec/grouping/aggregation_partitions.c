// The way of rows that a thread does not keep: to its scatters, and from there to the partitions'
// shared tables or to disk.
#include "exec/grouping/aggregation_state.h"

enum { LARGEST_SCATTER = 256 << 20 };

typedef struct {
    Feed feed;
    uint32_t count;
    size_t width;
    SpillExtent extent;
} SpilledRows;

// ---- Moves

Status destination_close(Destination *to, Status status) {
    arena_free(to->scratch);
    return status;
}

Status destination_next_batch(Destination *to) {
    arena_reset(to->scratch);
    return context_check(to->aggregation->context);
}

Status move_groups(GroupTable *table, size_t first, size_t end, Destination *to) {
    for (; first < MIN(end, group_table_count(table)); first += PAGE_ROWS) {
        FeedRows rows;
        TRY(destination_next_batch(to));
        TRY(group_table_save(table, (uint32_t)first, to->scratch, &rows, to->error));
        if (rows.count) {
            TRY(to->take(to, rows));
        }
    }
    return STATUS_OK;
}

Status move_table(GroupTable **table, Destination *to) {
    if (*table) {
        TRY(move_groups(*table, 0, SIZE_MAX, to));
        group_table_destroy(*table);
        *table = NULL;
    }
    return STATUS_OK;
}

Status move_scattered(const Local *local, size_t partition, Destination *to) {
    for (size_t i = 0; i < local->scatters.count; i++) {
        const Scatter *scatter = local->scatters.items[i];
        for (const ScatterBlock *block = scatter_first_block(scatter, partition); block;
             block = block->next) {
            FeedRows rows;
            TRY(destination_next_batch(to));
            TRY(scatter_read(scatter, block, to->scratch, &rows));
            TRY(to->take(to, rows));
        }
    }
    return STATUS_OK;
}

Status move_spilled(SpillFile *file, const Partition *partition, Destination *to) {
    const SpilledRows *spilled = (const SpilledRows *)partition->spilled.data;
    for (size_t i = 0; i < partition->spilled.length / sizeof *spilled; i++) {
        FeedRows rows = {spilled[i].feed, spilled[i].count, spilled[i].width, NULL};
        TRY(destination_next_batch(to));
        TRY_ALLOC(rows.columns = ARENA_ARRAY(to->scratch, const Vector *, rows.width));
        TRY(spill_read(file, spilled[i].extent, to->scratch, rows.columns, rows.width, to->error));
        TRY(to->take(to, rows));
    }
    return STATUS_OK;
}

Status into_table(Destination *to, FeedRows rows) {
    GroupTable **table = to->target;
    if (!*table) {
        TRY(group_table_create(to->aggregation->context, to->aggregation->layout, table));
    }
    GroupIds ids;
    return group_table_add(*table, rows, to->scratch, &ids, to->error);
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

void drop_scatters(Local *local) {
    for (size_t i = 0; i < local->scatters.count; i++) {
        scatter_destroy(local->scatters.items[i]);
    }
    local->scatters.count = 0;
}

static size_t table_size(const GroupTable *table) {
    return table ? group_table_size(table) : 0;
}

static Status drain_partition(Aggregation *self, const Local *local, size_t index, Error *error) {
    Partition *partition = &self->partitions[index];
    if (budget_is_tight(self->context->budget)) {
        self->spilling = true;
    }
    bool spilling = self->spilling;
    Destination to = spilling ? DESTINATION(into_file, self, partition, error)
                              : DESTINATION(into_table, self, &partition->table, error);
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

Status close_scatters(Local *local) {
    for (size_t i = 0; i < local->scatters.count; i++) {
        TRY(scatter_close(local->scatters.items[i]));
    }
    return STATUS_OK;
}

Status drain_scatters(Aggregation *self, Local *local, Error *error) {
    TRY(close_scatters(local));
    // Threads start at different partitions, so that they seldom meet.
    size_t start = (size_t)(local - self->locals) * PARTITION_COUNT / self->threads;
    for (size_t i = 0; i < PARTITION_COUNT; i++) {
        TRY(drain_partition(self, local, (start + i) % PARTITION_COUNT, error));
    }
    drop_scatters(local);
    return STATUS_OK;
}

// Rows that hardly repeat take no less memory as groups, and are grouped fastest all at once. One
// partition tells.
static Status would_shrink(Aggregation *self, Local *local, size_t size, bool *shrinks,
                           Error *error) {
    GroupTable *sample = NULL;
    Destination to = DESTINATION(into_table, self, &sample, error);
    TRY(close_scatters(local));
    Status status = move_scattered(local, 0, &to);
    *shrinks = table_size(sample) * PARTITION_COUNT < size / 2;
    local->sampled_size = *shrinks ? 0 : size;
    group_table_destroy(sample);
    return destination_close(&to, status);
}

// A drain sweeps all the tables, so it waits for a comparable amount of rows.
static Status judge_scatters(Aggregation *self, Local *local, size_t size, bool *drains,
                             Error *error) {
    size_t most = MIN(LARGEST_SCATTER, thread_share(self, 16));
    most = MAX(most, self->partition_bytes / self->threads);
    *drains = size > thread_share(self, 4) || must_shed(self, size);
    return *drains || size <= MAX(most, 2 * local->sampled_size)
               ? STATUS_OK
               : would_shrink(self, local, size, drains, error);
}

Status into_scatter(Destination *to, FeedRows rows) {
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
    bool drains;
    TRY(judge_scatters(self, local, size, &drains, to->error));
    if (drains) {
        TRY(drain_scatters(self, local, to->error));
        scatter = NULL;
    }
    if (!scatter) {
        TRY(LIST_PUSH(&local->arena, &local->scatters, NULL));
        local->scatters.count--;
        TRY(scatter_create(self->context, self->partitioning, rows, &scatter));
        local->scatters.items[local->scatters.count++] = scatter;
    }
    return scatter_add(scatter, rows, to->scratch);
}
