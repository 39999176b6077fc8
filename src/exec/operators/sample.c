// SAMPLE: whether a row is kept depends only on the seed and on its place in the input, so the same
// rows are kept at any thread count.
#include "base/hash.h"
#include "exec/operator.h"

typedef struct {
    uint64_t rows_seen;
} Sample;

// A number for the page's first row; those of the others follow on.
static Status place_page(Stage *stage, uint32_t rows, uint64_t *place) {
    Driver *driver = stage->driver;
    Sample *counter = stage->state;
    uint64_t split = driver->rank % ((uint64_t)1 << PIPELINE_RANK_BITS);
    if (driver->stages[0].op->step->kind != STEP_SCAN) {
        // Only a scan's splits are the same in every run. Other rows are counted in turn.
        TRY(driver_wait_until_first(driver));
        counter = stage->op->state;
        split = 0;
    }
    *place =
        hash_combine(hash_word(stage->op->step->node->sample.seed), split) + counter->rows_seen;
    counter->rows_seen += rows;
    return STATUS_OK;
}

static Status sample_push(Stage *stage, Page *page) {
    const SampleNode *node = &stage->op->step->node->sample;
    uint64_t start;
    TRY(place_page(stage, page->rows, &start));
    uint64_t threshold = (uint64_t)(node->probability * 0x1p53);
    uint32_t *kept;
    TRY_ALLOC(kept = ARENA_ARRAY(page->arena, uint32_t, page->rows));
    uint32_t count = 0;
    for (uint32_t row = 0; row < page->rows; row++) {
        kept[count] = row;
        count += hash_word(start + row) >> 11 < threshold;
    }
    TRY(page_narrow(page, (Selection){kept, count}));
    return stage_emit(stage, page);
}

static Status sample_end_split(Stage *stage) {
    ((Sample *)stage->state)->rows_seen = 0;
    return STATUS_OK;
}

const OperatorClass sample_operator = {
    .shared_size = sizeof(Sample),
    .stage_size = sizeof(Sample),
    .push = sample_push,
    .end_split = sample_end_split,
};
