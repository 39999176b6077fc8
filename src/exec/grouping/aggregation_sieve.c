// Where only groups with a high count are wanted, most of a partition's rows need no grouping. Rows
// with equal keys have equal marks, so the rows with a mark are at least as many as any of its
// groups counts. Those with a mark that is too rare are dropped, and their keys are never read.
#include "exec/grouping/aggregation_state.h"

typedef struct {
    const GroupLayout *layout;
    uint32_t *totals; // of the counts, by mark under the mask; they stop at UINT32_MAX
    uint32_t mask;
    uint32_t least;
} Sieve;

// Where saved states have the count.
static size_t saved_column(const GroupLayout *layout) {
    size_t column = layout->key_count;
    for (size_t i = 0; i < layout->sifted_by->owner; i++) {
        column += layout->uses[i].owner == i ? layout->uses[i].aggregate->partial_count : 0;
    }
    return column;
}

static Status add_up_block(Sieve *sieve, const Scatter *scatter, const ScatterBlock *block,
                           Destination *to) {
    const int64_t *counts = NULL;
    if (scatter_feed(scatter) == SAVED_STATES) {
        FeedRows states;
        TRY(destination_next_batch(to));
        TRY(scatter_read(scatter, block, to->scratch, &states));
        counts = states.columns[saved_column(sieve->layout)]->values;
    } else if (scatter_feed(scatter) != sieve->layout->sifted_by->feed) {
        return STATUS_OK;
    }
    const Mark *marks = scatter_marks(block);
    for (uint32_t row = 0, rows = block->rows, mask = sieve->mask; row < rows; row++) {
        uint32_t *total = &sieve->totals[marks[row] & mask];
        *total = (uint32_t)MIN(*total + (uint64_t)(counts ? counts[row] : 1), UINT32_MAX);
    }
    return STATUS_OK;
}

static Status pass_block(Sieve *sieve, const Scatter *scatter, const ScatterBlock *block,
                         Destination *to) {
    uint32_t *passed;
    uint32_t count = 0;
    TRY(destination_next_batch(to));
    TRY_ALLOC(passed = ARENA_ARRAY(to->scratch, uint32_t, block->rows));
    const Mark *marks = scatter_marks(block);
    for (uint32_t row = 0, rows = block->rows, mask = sieve->mask, least = sieve->least; row < rows;
         row++) {
        passed[count] = row;
        count += sieve->totals[marks[row] & mask] >= least;
    }
    if (count == 0) {
        return STATUS_OK;
    }
    FeedRows rows;
    TRY(scatter_read(scatter, block, to->scratch, &rows));
    TRY(feed_rows_take(&rows, 0, (Selection){passed, count}, to->scratch));
    return to->take(to, rows);
}

// A small partition gets by with fewer totals: about one for each row.
static Status widen_mask(Sieve *sieve, UNUSED const Scatter *scatter, const ScatterBlock *block,
                         UNUSED Destination *to) {
    sieve->mask = MIN(sieve->mask + block->rows, MARK_MAX);
    return STATUS_OK;
}

typedef Status (*BlockVisitor)(Sieve *sieve, const Scatter *scatter, const ScatterBlock *block,
                               Destination *to);

static Status visit_blocks(Sieve *sieve, size_t partition, BlockVisitor visit, Destination *to) {
    for (unsigned thread = 0; thread < to->aggregation->threads; thread++) {
        const Local *local = &to->aggregation->locals[thread];
        for (size_t i = 0; i < local->scatters.count; i++) {
            const Scatter *scatter = local->scatters.items[i];
            for (const ScatterBlock *block = scatter_first_block(scatter, partition); block;
                 block = block->next) {
                TRY(visit(sieve, scatter, block, to));
            }
        }
    }
    return STATUS_OK;
}

bool can_sift(const Aggregation *self, size_t partition) {
    return self->least_count > 1 && self->partitioning.marked_keys &&
           !self->partitions[partition].table && !self->partitions[partition].spilled_bytes;
}

Status move_sifted(size_t partition, Destination *to) {
    const Aggregation *self = to->aggregation;
    int64_t least = self->least_count;
    Sieve sieve = {.layout = self->layout, .least = (uint32_t)MIN(least, UINT32_MAX)};
    TRY(visit_blocks(&sieve, partition, widen_mask, to));
    sieve.mask = UINT32_MAX >> __builtin_clz(sieve.mask | 1);
    TRY_ALLOC(sieve.totals =
                  memory_zeroed(self->context->budget, (sieve.mask + 1) * sizeof *sieve.totals));
    Status status = visit_blocks(&sieve, partition, add_up_block, to);
    status = status ? status : visit_blocks(&sieve, partition, pass_block, to);
    memory_free(sieve.totals);
    return status;
}
