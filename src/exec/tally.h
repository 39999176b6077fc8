// A STATS may compute much from a few columns that take few values, as with several counts of
// ranges of a status. A tally counts a thread's equal rows, so that the work is done once for each.
//
//     start  (add+ read)*  free
#pragma once

#include "data/page.h"
#include "exec/grouping/group_table.h"
#include "plan/logical.h"

typedef struct {
    ColumnList columns; // that the aggregates read; empty where a tally would not pay
    GroupLayout groups; // the keys of the STATS and then those columns, with a count
} TallyLayout;

// `direct` is the layout of the node's own groups.
MUST_USE Status tally_lay_out(const AggregateNode *node, const GroupLayout *direct, Arena *arena,
                              TallyLayout *layout);

typedef struct {
    Context *context;
    const TallyLayout *layout;
    GroupTable *table;
    uint64_t rows; // since it was last read
    bool is_off;
} Tally;

Tally tally_start(Context *context, const TallyLayout *layout);
void tally_free(Tally *tally);

// Counts the page's rows, or else leaves them to the caller.
MUST_USE Status tally_add(Tally *tally, const Vector *const *keys, Page *page, bool *counted,
                          Error *error);

bool tally_is_full(const Tally *tally);

// Takes different rows: their keys, a page of the other columns, and how often each was met.
typedef Status (*TallyConsumer)(void *state, const Vector **keys, Page *page,
                                const int64_t *counts);

// Empties the tally. If its rows hardly repeated, it takes no more.
MUST_USE Status tally_read(Tally *tally, TallyConsumer consume, void *state, Error *error);
