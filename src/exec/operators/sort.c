// SORT: every row goes to the sorter.
#include "exec/sorter.h"

static Status sort_create(Operator *op, UNUSED Error *error) {
    return sorter_create(op, UINT64_MAX);
}

static Status sort_push(Stage *stage, Page *page) {
    Piece rows;
    TRY(sorter_load_page(stage, page, &rows));
    return sorter_add(stage, rows);
}

static void sort_rewind(Operator *op) {
    ((Sorter *)op->state)->claimed_parts = 0;
}

const OperatorClass sort_operator = {
    .shared_size = sizeof(Sorter),
    .create = sort_create,
    .finish = sorter_finish,
    .destroy = sorter_destroy,
    .push = sort_push,
    .end_split = sorter_end_split,
    .drain = sorter_drain,
    .producer_size = sizeof(SorterOutput),
    .split_count = sorter_split_count,
    .open_producer = sorter_open_producer,
    .claim = sorter_claim,
    .produce = sorter_produce,
    .close_producer = sorter_close_producer,
    .rewind = sort_rewind,
};
