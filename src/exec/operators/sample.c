// SAMPLE: whether a row is kept depends only on the seed and on its place in the input, so the same
// rows are kept at any thread count.
#include "base/hash.h"
#include "exec/operator.h"

typedef struct {
    uint64_t rows_seen; // in this split
} Sample;

static Status sample_push(Stage *stage, Page *page) {
    const SampleNode *node = &stage->op->step->node->sample;
    Sample *sample = stage->state;
    uint64_t start = hash_combine(hash_word(node->seed), stage->driver->rank) + sample->rows_seen;
    uint64_t threshold = (uint64_t)(node->probability * 0x1p53);
    uint32_t *kept;
    TRY_ALLOC(kept = ARENA_ARRAY(page->arena, uint32_t, page->rows));
    uint32_t count = 0;
    for (uint32_t row = 0; row < page->rows; row++) {
        kept[count] = row;
        count += hash_word(start + row) >> 11 < threshold;
    }
    sample->rows_seen += page->rows;
    TRY(page_narrow(page, (Selection){kept, count}));
    return stage_emit(stage, page);
}

static Status sample_end_split(Stage *stage) {
    ((Sample *)stage->state)->rows_seen = 0;
    return STATUS_OK;
}

const OperatorClass sample_operator = {
    .stage_size = sizeof(Sample),
    .push = sample_push,
    .end_split = sample_end_split,
};
