#include "exec/grouping/group_table.h"

#include "exec/grouping/crowds.h"
#include "exec/grouping/key_bits.h"

struct GroupTable {
    Context *context;
    const GroupLayout *layout;
    Grouper *grouper; // or, in a dense table:
    KeyWindow window;
    uint8_t *present;
    Arena heap;
    size_t capacity; // of the arrays of states
    size_t started;  // states that have been zeroed
    size_t state_size;
    Accumulator accumulators[];
};

static size_t state_size_of(const GroupLayout *layout, size_t index) {
    const AggregateUse *use = &layout->uses[index];
    return use->owner == index ? use->aggregate->state_size : 0;
}

size_t group_layout_state_size(const GroupLayout *layout) {
    size_t size = 0;
    for (size_t i = 0; i < layout->use_count; i++) {
        size += state_size_of(layout, i);
    }
    return size;
}

bool group_layout_is_compact(const GroupLayout *layout) {
    for (size_t i = 0; i < layout->use_count; i++) {
        if (!layout->uses[i].aggregate->compact) {
            return false;
        }
    }
    return true;
}

static Status reserve_states(GroupTable *table, size_t groups) {
    if (groups <= table->capacity) {
        return STATUS_OK;
    }
    size_t capacity = MAX(groups, table->capacity * 2);
    for (size_t i = 0; i < table->layout->use_count; i++) {
        void *states;
        size_t size = capacity * state_size_of(table->layout, i);
        TRY_ALLOC(states = memory_resize(table->heap.budget, table->accumulators[i].states, size));
        table->accumulators[i].states = states;
    }
    table->capacity = capacity;
    return STATUS_OK;
}

static Status start_new_groups(GroupTable *table) {
    size_t groups = group_table_count(table);
    if (groups == table->started) {
        return STATUS_OK;
    }
    TRY(reserve_states(table, groups));
    for (size_t i = 0; i < table->layout->use_count; i++) {
        size_t size = state_size_of(table->layout, i);
        memset((char *)table->accumulators[i].states + table->started * size, 0,
               (groups - table->started) * size);
    }
    table->started = groups;
    return STATUS_OK;
}

static Status start_keys(GroupTable *table) {
    const GroupLayout *layout = table->layout;
    if (table->window.size) {
        TRY_ALLOC(table->present = ARENA_ZEROED(&table->heap, uint8_t, table->window.size));
    } else {
        TRY(grouper_create(table->heap.budget, layout->key_types, layout->key_count,
                           &table->grouper));
    }
    return start_new_groups(table);
}

Status group_table_create(Context *context, const GroupLayout *layout, GroupTable **table) {
    return group_table_create_dense(context, layout, (KeyWindow){0}, table);
}

Status group_table_create_dense(Context *context, const GroupLayout *layout, KeyWindow window,
                                GroupTable **created) {
    GroupTable *table;
    size_t size = sizeof *table + layout->use_count * sizeof(Accumulator);
    TRY_ALLOC(table = memory_zeroed(context->budget, size));
    table->context = context;
    table->layout = layout;
    table->heap.budget = context->budget;
    for (size_t i = 0; i < layout->use_count; i++) {
        const AggregateUse *use = &layout->uses[i];
        table->accumulators[i] =
            (Accumulator){.heap = &table->heap, .bound = use->bound, .input = use->input_type};
    }
    table->state_size = group_layout_state_size(layout);
    table->window = window;
    Status status = start_keys(table);
    if (status) {
        group_table_destroy(table);
        return status;
    }
    *created = table;
    return STATUS_OK;
}

void group_table_destroy(GroupTable *table) {
    if (!table) {
        return;
    }
    arena_free(&table->heap);
    for (size_t i = 0; i < table->layout->use_count; i++) {
        memory_free(table->accumulators[i].states);
    }
    grouper_destroy(table->grouper);
    memory_free(table);
}

const Grouper *group_table_grouper(const GroupTable *table) {
    return table->grouper;
}

uint32_t group_table_count(const GroupTable *table) {
    return table->grouper ? grouper_count(table->grouper) : table->window.size;
}

size_t group_table_size(const GroupTable *table) {
    size_t size = table->capacity * table->state_size + table->heap.size;
    for (size_t i = 0; i < table->layout->use_count; i++) {
        size += table->accumulators[i].common_size;
    }
    return size + grouper_size(table->grouper);
}

Status group_table_reserve(GroupTable *table, size_t groups) {
    TRY(grouper_reserve(table->grouper, groups));
    return reserve_states(table, groups);
}

static Accumulator *lend(Accumulator *accumulator, Arena *scratch, Error *error) {
    accumulator->scratch = scratch;
    accumulator->error = error;
    return accumulator;
}

static Status add_inputs(const AggregateUse *use, Accumulator *accumulator, FeedRows rows,
                         GroupIds ids) {
    const Aggregate *aggregate = use->aggregate;
    Arena *scratch = accumulator->scratch;
    const Vector *args[MAX_PARAMETERS];
    size_t count = aggregate_input_count(aggregate);
    for (size_t i = 0; i < count; i++) {
        AggregateInput input = use->inputs[i];
        const Vector **arg = input.constant ? &args[i] : &rows.columns[input.column];
        if (input.constant) {
            TRY_ALLOC(*arg = vector_repeat(input.constant, rows.count, scratch));
        }
        if (!aggregate->takes_whole_cells) {
            TRY_ALLOC(*arg = vector_flatten(*arg, scratch));
        }
        args[i] = *arg;
    }
    if (!aggregate->takes_whole_cells) {
        TRY(aggregate_expand(args, count, scratch, &ids));
    }
    return ids.rows ? aggregate->add(accumulator, ids, args) : STATUS_OK;
}

static Status add_to_states(GroupTable *table, FeedRows rows, GroupIds ids, Arena *scratch,
                            Error *error) {
    const GroupLayout *layout = table->layout;
    const Vector **partials = rows.columns + layout->key_count;
    for (size_t i = 0; i < layout->use_count; i++) {
        const AggregateUse *use = &layout->uses[i];
        if (use->owner != i) {
            continue;
        }
        Accumulator *accumulator = lend(&table->accumulators[i], scratch, error);
        if (rows.feed == use->feed) {
            TRY(add_inputs(use, accumulator, rows, ids));
        } else if (rows.feed == SAVED_STATES) {
            for (size_t k = 0; k < use->aggregate->partial_count; k++) {
                TRY_ALLOC(partials[k] = vector_flatten(partials[k], scratch));
            }
            TRY(use->aggregate->merge(accumulator, ids, partials));
            partials += use->aggregate->partial_count;
        }
    }
    return STATUS_OK;
}

// Adds some of the rows. Without `groups`, they are all of `ids.group`.
static Status add_selected(GroupTable *table, FeedRows rows, GroupIds ids, Selection selection,
                           Arena *scratch, Error *error) {
    TRY(feed_rows_take(&rows, table->layout->key_count, selection, scratch));
    TRY(group_ids_take(&ids, selection, scratch));
    return add_to_states(table, rows, ids, scratch, error);
}

// Updates of one state wait for each other. So the rows of a group that has a good part of the
// page are picked out, and added in the vector loop that an aggregate has for a single group.
static Status add_crowds_apart(GroupTable *table, FeedRows rows, GroupIds ids, Arena *scratch,
                               Error *error) {
    Crowds crowds;
    TRY(crowds_find(ids, scratch, &crowds));
    if (crowds.count == 0) {
        return add_to_states(table, rows, ids, scratch, error);
    }
    for (size_t i = 0; i < crowds.count; i++) {
        GroupIds one = {.group = crowds.groups[i], .limit = ids.limit};
        TRY(add_selected(table, rows, one, crowds.rows[i], scratch, error));
    }
    return crowds.rest.count ? add_selected(table, rows, ids, crowds.rest, scratch, error)
                             : STATUS_OK;
}

Status group_table_add(GroupTable *table, FeedRows rows, Arena *scratch, GroupIds *ids,
                       Error *error) {
    TRY(grouper_add(table->grouper, rows.columns, rows.count, scratch, ids));
    TRY(start_new_groups(table));
    bool has_inputs = rows.width > table->layout->key_count && rows.feed != SAVED_STATES;
    return has_inputs ? add_crowds_apart(table, rows, *ids, scratch, error)
                      : add_to_states(table, rows, *ids, scratch, error);
}

// Splits the rows into those whose group is `outside` and the others.
static Status split_off(GroupIds ids, uint32_t outside, Arena *scratch, Selection sides[2]) {
    uint8_t *mask;
    TRY_ALLOC(mask = ARENA_ARRAY(scratch, uint8_t, ids.rows));
    for (size_t side = 0; side < 2; side++) {
        for (size_t row = 0; row < ids.rows; row++) {
            mask[row] = (ids.groups[row] == outside) == side;
        }
        TRY(selection_from_mask(mask, ids.rows, scratch, &sides[side]));
    }
    return STATUS_OK;
}

Status group_table_add_dense(GroupTable *table, FeedRows *rows, Arena *scratch, Error *error) {
    FeedRows inside = *rows;
    const Vector *key;
    uint32_t *groups;
    Selection sides[2];
    TRY_ALLOC(key = key_flatten(rows->columns[0], scratch));
    TRY_ALLOC(groups = ARENA_ARRAY(scratch, uint32_t, rows->count));
    GroupIds ids = {.groups = groups, .rows = rows->count, .limit = table->window.size};
    rows->count = 0;
    if (!key_window_groups(table->window, key, groups)) {
        TRY(split_off(ids, table->window.size, scratch, sides));
        TRY(feed_rows_take(rows, 0, sides[1], scratch));
        TRY(feed_rows_take(&inside, 1, sides[0], scratch));
        TRY(group_ids_take(&ids, sides[0], scratch));
    }
    uint8_t *restrict present = table->present;
    for (size_t row = 0; row < ids.rows; row++) {
        present[ids.groups[row]] = 1;
    }
    return ids.rows ? add_to_states(table, inside, ids, scratch, error) : STATUS_OK;
}

Status group_runs(const GroupLayout *layout, KeyRuns runs, FeedRows *rows, Arena *scratch,
                  Error *error) {
    GroupIds ids = {.rows = rows->count, .limit = runs.starts.count};
    TRY_ALLOC(ids.groups = key_runs_number(runs, rows->count, scratch));
    FeedRows states = {SAVED_STATES, ids.limit, layout->key_count, NULL};
    size_t most = layout->key_count + layout->use_count * MAX_PARTIAL_COLUMNS;
    TRY_ALLOC(states.columns = ARENA_ARRAY(scratch, const Vector *, most));
    for (size_t i = 0; i < layout->key_count; i++) {
        TRY_ALLOC(states.columns[i] = vector_take(rows->columns[i], runs.starts, scratch));
    }
    for (size_t i = 0; i < layout->use_count; i++) {
        const AggregateUse *use = &layout->uses[i];
        if (use->owner != i) {
            continue;
        }
        Accumulator accumulator = {.heap = scratch, .bound = use->bound, .input = use->input_type};
        Readout readout = {.count = ids.limit, .bound = use->bound, .arena = scratch};
        TRY_ALLOC(accumulator.states = arena_zeroed(scratch, ids.limit * state_size_of(layout, i)));
        lend(&accumulator, scratch, error);
        TRY(rows->feed == use->feed ? add_inputs(use, &accumulator, *rows, ids) : STATUS_OK);
        TRY(use->aggregate->save(&accumulator, &readout, states.columns + states.width));
        states.width += use->aggregate->partial_count;
    }
    *rows = states;
    return STATUS_OK;
}

static Status read_groups(GroupTable *table, uint32_t first, bool final, Arena *arena,
                          FeedRows *rows, Error *error) {
    const GroupLayout *layout = table->layout;
    *rows = (FeedRows){.feed = SAVED_STATES,
                       .count = MIN(group_table_count(table) - first, PAGE_ROWS),
                       .width = layout->key_count};
    size_t most = layout->key_count + layout->use_count * MAX_PARTIAL_COLUMNS;
    TRY_ALLOC(rows->columns = ARENA_ARRAY(arena, const Vector *, most));
    TRY(table->grouper ? grouper_keys(table->grouper, first, rows->count, arena, rows->columns)
                       : key_window_keys(table->window, layout->key_types[0], first, rows->count,
                                         arena, rows->columns));
    for (size_t i = 0; i < layout->use_count; i++) {
        const AggregateUse *use = &layout->uses[i];
        if (!final && use->owner != i) {
            continue;
        }
        // Threads that read a dense table together each need an accumulator of their own.
        Accumulator copy = table->accumulators[use->owner];
        Accumulator *accumulator =
            lend(table->grouper ? &table->accumulators[use->owner] : &copy, arena, error);
        Readout readout = {.first = first,
                           .count = rows->count,
                           .type = use->result_type,
                           .bound = use->bound,
                           .arena = arena};
        TRY((final ? use->aggregate->finish : use->aggregate->save)(accumulator, &readout,
                                                                    rows->columns + rows->width));
        rows->width += final ? 1 : use->aggregate->partial_count;
        if (readout.problem) {
            context_warn_at(table->context, use->place, readout.problem);
        }
    }
    if (table->grouper) {
        return STATUS_OK;
    }
    Selection present;
    TRY(selection_from_mask(table->present + first, rows->count, arena, &present));
    return feed_rows_take(rows, 0, present, arena);
}

Status group_table_save(GroupTable *table, uint32_t first, Arena *arena, FeedRows *rows,
                        Error *error) {
    return read_groups(table, first, false, arena, rows, error);
}

Status group_table_finish(GroupTable *table, uint32_t first, Arena *arena, FeedRows *rows,
                          Error *error) {
    return read_groups(table, first, true, arena, rows, error);
}
