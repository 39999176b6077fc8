// Groups with the states of their aggregates. One thread at a time.
#pragma once

#include "exec/grouping/feed_rows.h"
#include "exec/grouping/key_runs.h"
#include "exec/grouping/key_window.h"

typedef struct {
    const Vector *constant; // or else:
    uint32_t column;        // of its feed's rows
} AggregateInput;

typedef struct {
    const Aggregate *aggregate;
    const void *bound;
    Type input_type;
    Type result_type;
    Span place;
    Feed feed;
    AggregateInput inputs[MAX_PARAMETERS];
    size_t owner; // the use that keeps its states: itself, or as with SUM and AVG, an earlier one
} AggregateUse;

typedef struct {
    const Type *key_types;
    size_t key_count;
    const AggregateUse *uses;
    size_t use_count;
    const AggregateUse *sifted_by; // a count by which small groups may be left out; or NULL
    bool yields_states;            // an aggregation gives saved states in place of results
} GroupLayout;

// The bytes that all the states of one group take.
size_t group_layout_state_size(const GroupLayout *layout);

bool group_layout_is_compact(const GroupLayout *layout); // every aggregate is

static inline size_t aggregate_input_count(const Aggregate *aggregate) {
    return MAX(aggregate->input_count, 1);
}

static inline Type aggregate_partial_type(const AggregateUse *use, size_t index) {
    Type type = use->aggregate->partial_types[index];
    return type == TYPE_NULL ? use->input_type : type;
}

typedef struct GroupTable GroupTable;

MUST_USE Status group_table_create(Context *context, const GroupLayout *layout, GroupTable **table);
void group_table_destroy(GroupTable *table);

const Grouper *group_table_grouper(const GroupTable *table);
uint32_t group_table_count(const GroupTable *table);
size_t group_table_size(const GroupTable *table); // in bytes
MUST_USE Status group_table_reserve(GroupTable *table, size_t groups);

// May replace the columns with flat ones. Tells the rows' groups in `ids`.
MUST_USE Status group_table_add(GroupTable *table, FeedRows rows, Arena *scratch, GroupIds *ids,
                                Error *error);

// A dense table has one integer key, and a group for every value of a window. Those that get no
// row are left out when it is read, which several threads may do at once.
MUST_USE Status group_table_create_dense(Context *context, const GroupLayout *layout,
                                         KeyWindow window, GroupTable **table);

// Adds the rows whose keys are null or in the window, and leaves the others in `*rows`.
MUST_USE Status group_table_add_dense(GroupTable *table, FeedRows *rows, Arena *scratch,
                                      Error *error);

// Replaces each run of rows by its saved state, with no table. The aggregates must be compact.
MUST_USE Status group_runs(const GroupLayout *layout, KeyRuns runs, FeedRows *rows, Arena *scratch,
                           Error *error);

// Read up to PAGE_ROWS groups from `first` on: the keys, then the saved states or the results. The
// vectors may point into the table.
MUST_USE Status group_table_save(GroupTable *table, uint32_t first, Arena *arena, FeedRows *rows,
                                 Error *error);
MUST_USE Status group_table_finish(GroupTable *table, uint32_t first, Arena *arena, FeedRows *rows,
                                   Error *error);
