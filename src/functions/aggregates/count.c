// COUNT and COUNT_DISTINCT. The state is the count.
#include "base/cpu.h"
#include "functions/aggregates/totals.h"

VECTORIZED(uint32_t, count_nulls, (const uint8_t *nulls, uint32_t rows), (nulls, rows)) {
    uint32_t count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        count += nulls[row];
    }
    return count;
}

enum { FEW_GROUPS = 256, LANES = 8 };

static bool has_few_groups(GroupIds ids) {
    return ids.limit <= MIN(FEW_GROUPS, ids.rows / 16);
}

// With few groups, each count would wait for the one before it; so rows take turns at several.
static ALWAYS_INLINE void count_in_lanes(int64_t *counts, GroupIds ids, const uint8_t *nulls,
                                         int64_t amount) {
    uint32_t lanes[FEW_GROUPS][LANES];
    memset(lanes, 0, ids.limit * sizeof *lanes);
    size_t row = 0;
    for (; row + LANES <= ids.rows; row += LANES) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++) {
            lanes[ids.groups[row + lane]][lane] += nulls ? nulls[row + lane] ^ 1 : 1;
        }
    }
    for (; row < ids.rows; row++) {
        lanes[ids.groups[row]][0] += nulls ? nulls[row] ^ 1 : 1;
    }
    for (uint32_t group = 0; group < ids.limit; group++) {
        uint32_t count = 0;
        for (size_t lane = 0; lane < LANES; lane++) {
            count += lanes[group][lane];
        }
        counts[group] += count * amount;
    }
}

static void add_to_each(int64_t *counts, GroupIds ids, int64_t amount) {
    if (!ids.groups) {
        counts[ids.group] += amount * ids.rows;
        return;
    }
    if (has_few_groups(ids)) {
        count_in_lanes(counts, ids, NULL, amount);
        return;
    }
#pragma GCC unroll 4
    for (uint32_t row = 0; row < ids.rows; row++) {
        group_prefetch(counts, sizeof *counts, ids, row);
        counts[ids.groups[row]] += amount;
    }
}

static Status count_add(Accumulator *accumulator, GroupIds ids, const Vector *const *args) {
    int64_t *counts = accumulator->states;
    const Vector *vector = args[0];
    if (vector->form == VECTOR_CONSTANT) {
        add_to_each(counts, ids, vector_cell(vector, 0).count);
        return STATUS_OK;
    }
    if (vector_owner(vector)->offsets) {
        for (uint32_t row = 0; row < ids.rows; row++) {
            counts[group_of(ids, row)] += vector_cell(vector, row).count;
        }
        return STATUS_OK;
    }
    const uint8_t *nulls;
    TRY(vector_null_mask(vector, accumulator->scratch, &nulls));
    if (!nulls) {
        add_to_each(counts, ids, 1);
    } else if (!ids.groups) {
        counts[ids.group] += ids.rows - count_nulls(nulls, ids.rows);
    } else if (has_few_groups(ids)) {
        count_in_lanes(counts, ids, nulls, 1);
    } else {
        for (uint32_t row = 0; row < ids.rows; row++) {
            counts[ids.groups[row]] += nulls[row] ^ 1;
        }
    }
    return STATUS_OK;
}

static Status count_merge(Accumulator *accumulator, GroupIds ids, const Vector *const *partials) {
    uint64_t *counts = accumulator->states;
    const uint64_t *more = partials[0]->values;
    for (uint32_t row = 0; row < ids.rows; row++) {
        counts[group_of(ids, row)] += more[row];
    }
    return STATUS_OK;
}

static Status count_read(Accumulator *accumulator, Readout *readout, const Vector **result) {
    Vector *counts;
    TRY_ALLOC(*result = counts = ARENA_NEW(readout->arena, Vector));
    *counts = (Vector){.type = TYPE_LONG,
                       .rows = readout->count,
                       .values = (const int64_t *)accumulator->states + readout->first};
    return STATUS_OK;
}

static bool count_from_statistics(const ColumnStatistics *known, int64_t rows, Value *partial,
                                  bool *is_null) {
    partial->int64 = rows - known->null_count;
    *is_null = false;
    return known->null_count != COUNT_UNKNOWN && (!known->multivalued || known->null_count == rows);
}

#define COUNTING                                                                                   \
    .state_size = sizeof(int64_t), .takes_whole_cells = true, .compact = true, .partial_count = 1, \
    .partial_types = {TYPE_LONG}, .add = count_add, .merge = count_merge, .save = count_read,      \
    .finish = count_read

const Aggregate count_aggregate = {COUNTING, .from_statistics = count_from_statistics};
const Aggregate count_distinct_aggregate = {COUNTING, .distinct = true};
