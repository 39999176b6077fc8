// What a thread does with its rows: it aggregates them in a hash table, and from how that goes
// decides whether to carry on, to change to a dense table, or to scatter.
#include "exec/grouping/aggregation_state.h"
#include "exec/grouping/dense.h"
#include "exec/grouping/key_runs.h"

enum {
    FIRST_JUDGEMENT = 32 << 10, // groups; a table is judged again each time that it has doubled
    BYPASS_FACTOR = 64,         // rows scattered unaggregated, for each group of a poor table
    CACHED_TABLE = 4 << 20,
    LARGEST_LOCAL_TABLE = 96 << 20,
};

Status adopt_window(Aggregation *self, Local *local, Error *error) {
    if (!self->has_window || local->dense) {
        return STATUS_OK;
    }
    TRY(group_table_create_dense(self->context, self->layout, self->window, &local->dense));
    GroupTable *former = local->table;
    local->table = NULL;
    local->rows = 0;
    local->judged_groups = 0;
    Destination to = DESTINATION(into_local, self, local, error);
    Status status = move_table(&former, &to);
    group_table_destroy(former);
    return destination_close(&to, status);
}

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

Status scatter_local_table(Aggregation *self, Local *local, Error *error) {
    if (!local->table) {
        return STATUS_OK;
    }
    choose_partitioning(self, local->table);
    uint32_t groups = group_table_count(local->table);
    local->next_room = groups >= FIRST_JUDGEMENT && groups < 2 * FIRST_JUDGEMENT ? groups : 0;
    TRY(adopt_window(self, local, error));
    Destination to = DESTINATION(into_scatter, self, local, error);
    local->rows = 0;
    local->judged_groups = 0;
    return destination_close(&to, move_table(&local->table, &to));
}

// Of the latest rows, the share that belong to the older half of the groups.
static double older_share(GroupIds ids) {
    uint32_t count = 0;
    for (uint32_t row = 0; row < ids.rows; row++) {
        count += group_of(ids, row) < ids.limit / 2;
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

// Every thread must agree on where a key belongs, so a window comes too late once rows have been
// scattered.
static Status offer_window(Destination *to, const Vector *latest, double hit_share) {
    Aggregation *self = to->aggregation;
    const Local *local = to->target;
    KeyWindow window = {0};
    DenseOutlook outlook = {self->expected_rows / self->threads, thread_share(self, 4), hit_share};
    if (!local->dense && !budget_is_tight(self->context->budget)) {
        TRY(dense_propose(local->table, self->layout, latest, outlook, to->scratch, &window));
    }
    pthread_mutex_lock(&self->lock);
    if (window.size && !self->has_window && !self->partitioning.key_count) {
        self->window = window;
        self->has_window = true;
    }
    pthread_mutex_unlock(&self->lock);
    return STATUS_OK;
}

// Finds the runs of equal keys, if there are enough to pay for making each a state.
static Status find_runs(const Destination *to, FeedRows rows, KeyRuns *runs) {
    const GroupLayout *layout = to->aggregation->layout;
    *runs = (KeyRuns){0};
    if (layout->use_count && rows.feed != SAVED_STATES && group_layout_is_compact(layout)) {
        TRY(key_runs_find(rows.columns, layout->key_count, rows.count, to->scratch, runs));
    }
    return STATUS_OK;
}

static Status bypass_table(Destination *to, FeedRows rows) {
    KeyRuns runs;
    TRY(find_runs(to, rows, &runs));
    if (runs.is_start) {
        TRY(group_runs(to->aggregation->layout, runs, &rows, to->scratch, to->error));
    }
    ((Local *)to->target)->bypass_rows -= rows.count;
    return into_scatter(to, rows);
}

// A table is given up when its older groups get no rows, as with sorted or unique keys; or when it
// is leaving the cache and still meets many new keys. Strings cost more to scatter, so a table of
// them is kept longer.
static Status judge_table(Destination *to, FeedRows latest, GroupIds ids) {
    Aggregation *self = to->aggregation;
    Local *local = to->target;
    double hit_share = older_share(ids);
    double new_share = (ids.limit - local->judged_groups) / (double)local->rows;
    local->judged_groups = ids.limit;
    local->rows = 0;
    TRY(offer_window(to, latest.columns[0], hit_share));
    if (self->has_window && !local->dense) {
        return adopt_window(self, local, to->error);
    }
    KeyRuns runs;
    TRY(find_runs(to, latest, &runs));
    new_share *= runs.is_start ? (double)latest.count / runs.starts.count : 1;
    bool cached = group_table_size(local->table) <= CACHED_TABLE;
    if (hit_share >= 0.01 && (cached || new_share <= (has_string_key(self->layout) ? 0.6 : 0.4))) {
        return STATUS_OK;
    }
    local->bypass_rows = new_share > 0.4 ? (int64_t)ids.limit * BYPASS_FACTOR : 0;
    return scatter_local_table(self, local, to->error);
}

static bool is_too_large(const Aggregation *self, const GroupTable *table) {
    size_t size = group_table_size(table);
    size_t most = thread_share(self, 4);
    if (group_table_count(table) >= FIRST_JUDGEMENT) { // a few groups' states would not divide
        most = MIN(most, LARGEST_LOCAL_TABLE);
    }
    return self->layout->key_count && (size > most || must_shed(self, size));
}

Status into_local(Destination *to, FeedRows rows) {
    Aggregation *self = to->aggregation;
    Local *local = to->target;
    TRY(adopt_window(self, local, to->error));
    if (local->dense) {
        TRY(group_table_add_dense(local->dense, &rows, to->scratch, to->error));
    }
    if (rows.count == 0) {
        return STATUS_OK;
    }
    if (local->bypass_rows > 0) {
        return bypass_table(to, rows);
    }
    if (!local->table) {
        TRY(group_table_create(self->context, self->layout, &local->table));
        TRY(group_table_reserve(local->table, local->next_room));
    }
    GroupIds ids;
    TRY(group_table_add(local->table, rows, to->scratch, &ids, to->error));
    local->rows += rows.count;
    if (is_too_large(self, local->table)) {
        return scatter_local_table(self, local, to->error);
    }
    bool due = ids.limit >= MAX(FIRST_JUDGEMENT, 2 * local->judged_groups);
    return due ? judge_table(to, rows, ids) : STATUS_OK;
}

typedef struct {
    Aggregation *aggregation;
    unsigned thread;
} Adder;

static Status add_expanded(void *user, FeedRows rows, Arena *scratch, Error *error) {
    const Adder *adder = user;
    Aggregation *self = adder->aggregation;
    // Where there are only keys, a row that repeats the one before adds nothing.
    KeyRuns runs = {0};
    if (!self->layout->use_count) {
        TRY(key_runs_find(rows.columns, self->layout->key_count, rows.count, scratch, &runs));
    }
    if (runs.is_start) {
        TRY(feed_rows_take(&rows, 0, runs.starts, scratch));
    }
    return into_local(
        &(Destination){into_local, self, &self->locals[adder->thread], scratch, error}, rows);
}

Status aggregation_add(Aggregation *self, unsigned thread, FeedRows rows, Arena *scratch,
                       Error *error) {
    FeedExpansion expansion = {self->context, self->layout->key_count, add_expanded,
                               &(Adder){self, thread}};
    return feed_rows_expand(&expansion, rows, scratch, error);
}
