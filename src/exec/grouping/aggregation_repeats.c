// Adds rows that each stand for many, with no help from the aggregates but their `merge`: states
// merged with themselves double, so the counts are taken a bit at a time, from the highest.
#include "exec/grouping/aggregation_state.h"

static Status double_states(GroupTable *table, Arena *scratch, Error *error) {
    FeedRows states;
    GroupIds ids;
    TRY(group_table_save(table, 0, scratch, &states, error));
    for (size_t i = 0; i < states.width; i++) {
        TRY_ALLOC(states.columns[i] = vector_copy(states.columns[i], scratch));
    }
    return group_table_add(table, states, scratch, &ids, error);
}

static Status add_where_set(Destination *to, FeedRows rows, const int64_t *counts, int64_t bit) {
    uint8_t *is_set;
    Selection chosen;
    TRY_ALLOC(is_set = ARENA_ARRAY(to->scratch, uint8_t, rows.count));
    for (uint32_t row = 0; row < rows.count; row++) {
        is_set[row] = (counts[row] & bit) != 0;
    }
    TRY(selection_from_mask(is_set, rows.count, to->scratch, &chosen));
    TRY(feed_rows_take(&rows, 0, chosen, to->scratch));
    return rows.count ? into_table(to, rows) : STATUS_OK;
}

static Status multiply(Destination *to, FeedRows rows, const int64_t *counts) {
    GroupTable **table = to->target;
    uint64_t bits = 1;
    for (uint32_t row = 0; row < rows.count; row++) {
        bits |= (uint64_t)counts[row];
    }
    for (int64_t bit = (int64_t)1 << (63 - __builtin_clzll(bits)); bit; bit /= 2) {
        arena_reset(to->scratch);
        TRY(*table ? double_states(*table, to->scratch, to->error) : STATUS_OK);
        TRY(add_where_set(to, rows, counts, bit));
    }
    return STATUS_OK;
}

Status aggregation_add_repeated(Aggregation *self, unsigned thread, FeedRows rows,
                                const int64_t *counts, Error *error) {
    GroupTable *table = NULL;
    Destination to = DESTINATION(into_table, self, &table, error);
    Status status = multiply(&to, rows, counts);
    if (!status) {
        to.take = into_local;
        to.target = &self->locals[thread];
        status = move_table(&table, &to);
    }
    group_table_destroy(table);
    return destination_close(&to, status);
}
