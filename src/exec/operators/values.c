// Produces rows that were known when planning, as one split.
#include "exec/operator.h"

typedef struct {
    bool claimed;
} Values;

static size_t values_split_count(UNUSED Operator *op) {
    return 1;
}

static Status values_claim(Stage *stage, bool *claimed) {
    Values *shared = stage->op->state;
    *claimed = !shared->claimed;
    shared->claimed = true;
    return STATUS_OK;
}

static Status values_produce(Stage *stage) {
    const ValuesNode *values = &stage->op->step->node->values;
    for (uint32_t first = 0; first < values->rows; first += PAGE_ROWS) {
        Page page;
        TRY(driver_start_page(stage->driver, MIN(values->rows - first, PAGE_ROWS), &page));
        for (size_t i = 0; i < values->columns.count; i++) {
            const Vector *slice;
            TRY_ALLOC(slice = vector_slice(values->vectors[i], first, page.rows, page.arena));
            page_set(&page, values->columns.items[i]->slot, slice);
        }
        TRY(stage_emit(stage, &page));
    }
    return STATUS_OK;
}

const OperatorClass values_operator = {
    .shared_size = sizeof(Values),
    .split_count = values_split_count,
    .claim = values_claim,
    .produce = values_produce,
};
