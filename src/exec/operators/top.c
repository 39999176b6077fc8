// SORT with a LIMIT. Each driver gathers candidates, and cuts them back to the count whenever they
// have doubled. The last row that survives is the cutoff: a page is narrowed to the rows that beat
// it before any other column is loaded. The sorter merges the drivers' rows. When they are too many
// for the cache it takes them as they come, and its runs give the cutoff.
#include "exec/top.h"

#include "exec/cutoff.h"

enum {
    MIN_SPARE_CANDIDATES = 64,
    MAX_CANDIDATES = 128 * 1024,
    CANDIDATE_SHARE = 12, // sorting them takes a few times their size
};

typedef struct {
    Sorter sorter;
    pthread_mutex_t bound_lock;
    bool has_bound;
    Value bound;
    Buffer bound_text;
} Top;

typedef struct {
    RowBuffer candidates;
    bool overflowed; // rows go straight to the sorter
    size_t runs_seen;
    Cutoff cutoff;
    Arena scratch;
    Arena sorted;
} TopStage;

static Status top_create(Operator *op, UNUSED Error *error) {
    Top *top = op->state;
    top->bound_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    top->bound_text = (Buffer){.budget = op->execution->context->budget};
    return sorter_create(op, (uint64_t)op->step->node->sort.count);
}

static void top_destroy(Operator *op) {
    buffer_free(&((Top *)op->state)->bound_text);
    sorter_destroy(op);
}

static Status top_open(Stage *stage) {
    const Top *top = stage->op->state;
    TopStage *self = stage->state;
    Budget *budget = stage->op->execution->context->budget;
    self->candidates = row_buffer_start(budget, top->sorter.layout.width);
    self->scratch = self->sorted = (Arena){.budget = budget};
    self->cutoff = cutoff_start(&top->sorter);
    return STATUS_OK;
}

static void top_close(Stage *stage) {
    TopStage *self = stage->state;
    row_buffer_free(&self->candidates);
    cutoff_free(&self->cutoff);
    arena_free(&self->scratch);
    arena_free(&self->sorted);
}

// ---- The bound that scans skip by

static Status tighten_bound(Top *top, Cell cell) {
    Type type = cell.owner->type;
    bool descending = top->sorter.layout.ordering.keys[0].descending;
    Value value = order_value(cell, descending);
    if (top->has_bound && (value_compare(type, value, top->bound) > 0) != descending) {
        return STATUS_OK;
    }
    if (type_storage(type) == STORAGE_STR) {
        top->bound_text.length = 0;
        TRY(buffer_append_str(&top->bound_text, value.str));
        value.str = buffer_str(&top->bound_text);
    }
    top->bound = value;
    top->has_bound = true;
    return STATUS_OK;
}

Status top_bound(Operator *op, Arena *arena, Value *bound, bool *known) {
    Top *top = op->state;
    Type type = op->step->node->sort.keys.items[0].column->type;
    Status status = STATUS_OK;
    pthread_mutex_lock(&top->bound_lock);
    *known = top->has_bound;
    *bound = top->bound;
    if (*known && type_storage(type) == STORAGE_STR) {
        status = arena_copy_str(arena, top->bound.str, &bound->str);
    }
    pthread_mutex_unlock(&top->bound_lock);
    return status;
}

Status top_narrow(Operator *op, Page *page, Error *error) {
    Value bound;
    bool known = false;
    const SortKey *key = &op->step->node->sort.keys.items[0];
    if (type_storage(key->column->type) != STORAGE_STR) {
        TRY(top_bound(op, page->arena, &bound, &known));
    }
    return known ? cutoff_narrow_by_bound(key, bound, page, error) : STATUS_OK;
}

// ---- Candidates

// When the input runs against the order, every row beats the cutoff; but only a few of each page
// can be in the result.
static Status keep_best_of_page(Stage *stage, Page *page) {
    const Sorter *sorter = stage->op->state;
    Ordering ordering = {sorter->layout.ordering.keys, sorter->layout.ordering.count - 1};
    const Vector **columns;
    TRY_ALLOC(columns = ARENA_ARRAY(page->arena, const Vector *, sorter->columns.count));
    for (size_t i = 0; i < ordering.count; i++) {
        uint32_t key = ordering.keys[i].column;
        TRY(page_get(page, sorter->columns.items[key]->slot, &columns[key], stage->driver->error));
    }
    Selection best;
    uint8_t *keep;
    TRY(order_rows(ordering, columns, page->rows, sorter->layout.limit, page->arena, &best));
    TRY_ALLOC(keep = arena_zeroed(page->arena, page->rows));
    for (uint32_t i = 0; i < best.count; i++) {
        keep[best.rows[i]] = 1;
    }
    TRY(selection_from_mask(keep, page->rows, page->arena, &best));
    return page_narrow(page, best);
}

static Status set_cutoff(Top *top, TopStage *self, const Vector *const *columns, uint32_t row) {
    TRY(cutoff_set(&self->cutoff, columns, row));
    Cell first_key = vector_cell(columns[top->sorter.layout.ordering.keys[0].column], row);
    if (first_key.count == 0) {
        return STATUS_OK;
    }
    pthread_mutex_lock(&top->bound_lock);
    Status status = tighten_bound(top, first_key);
    pthread_mutex_unlock(&top->bound_lock);
    return status;
}

// There must be at least as many candidates as the count.
static Status cut_candidates(Stage *stage) {
    Top *top = stage->op->state;
    TopStage *self = stage->state;
    const SortLayout *layout = &top->sorter.layout;
    Piece sorted;
    arena_reset(&self->sorted);
    TRY(pieces_sort(&self->candidates.pieces, layout->width, layout->ordering, layout->limit,
                    &self->scratch, &self->sorted, &sorted));
    TRY(set_cutoff(top, self, sorted.columns, sorted.rows - 1));
    RowBuffer old = self->candidates;
    self->candidates = row_buffer_start(layout->context->budget, layout->width);
    Status status = row_buffer_append(&self->candidates, sorted);
    row_buffer_free(&old);
    return status;
}

static Status hand_candidates_to_sorter(Stage *stage) {
    TopStage *self = stage->state;
    arena_free(&self->scratch);
    arena_free(&self->sorted);
    for (size_t i = 0; i < self->candidates.pieces.count; i++) {
        TRY(sorter_add(stage, self->candidates.pieces.items[i]));
    }
    row_buffer_free(&self->candidates);
    return STATUS_OK;
}

static Status take_cutoff_from_runs(Stage *stage, Arena *arena) {
    Top *top = stage->op->state;
    TopStage *self = stage->state;
    const SortLayout *layout = &top->sorter.layout;
    const RunList *runs = sorter_runs(stage);
    const Vector *const *keys = NULL;
    uint32_t row = 0;
    if (runs->count > self->runs_seen) {
        TRY(runs_find_cutoff(layout, runs->items, runs->count, arena, &keys, &row));
    }
    self->runs_seen = runs->count;
    bool is_tighter = keys && (!self->cutoff.keys || order_compare(layout->ordering, keys, row,
                                                                   self->cutoff.keys, 0) < 0);
    return is_tighter ? set_cutoff(top, self, keys, row) : STATUS_OK;
}

static Status top_push(Stage *stage, Page *page) {
    const Sorter *sorter = stage->op->state;
    TopStage *self = stage->state;
    uint64_t count = sorter->layout.limit;
    if (count == 0) {
        return STATUS_ENOUGH;
    }
    if (self->cutoff.keys) {
        TRY(cutoff_narrow(&self->cutoff, stage->driver, page));
    }
    if (page->rows == 0) {
        return STATUS_OK;
    }
    if (page->rows / 2 > count) {
        TRY(keep_best_of_page(stage, page));
    }
    Piece rows;
    TRY(sorter_load_page(stage, page, &rows));
    if (self->overflowed) {
        TRY(sorter_add(stage, rows));
        return take_cutoff_from_runs(stage, page->arena);
    }
    TRY(row_buffer_append(&self->candidates, rows));
    size_t held = self->candidates.rows;
    if (held >= count + (self->cutoff.keys ? MAX(count, MIN_SPARE_CANDIDATES) : 0)) {
        return cut_candidates(stage);
    }
    self->overflowed = held >= MAX_CANDIDATES ||
                       row_buffer_size(&self->candidates) > sorter->fair_size / CANDIDATE_SHARE;
    return self->overflowed ? hand_candidates_to_sorter(stage) : STATUS_OK;
}

// The scan asks for the bound between splits, so bring it up to date if that is cheap.
static Status top_end_split(Stage *stage) {
    uint64_t count = ((const Sorter *)stage->op->state)->layout.limit;
    const TopStage *self = stage->state;
    if (self->overflowed) {
        return sorter_end_split(stage);
    }
    return self->candidates.rows > count + count / 8 ? cut_candidates(stage) : STATUS_OK;
}

static Status top_drain(Stage *stage) {
    TRY(hand_candidates_to_sorter(stage));
    return sorter_drain(stage);
}

Status top_column(Operator *op, const Column *column, Arena *arena, const Vector **vector,
                  Error *error) {
    const Sorter *sorter = op->state;
    size_t position = 0;
    while (sorter->columns.items[position] != column) {
        position++;
    }
    RowBuffer kept = row_buffer_start(arena->budget, 1);
    Arena part_arena = {.budget = arena->budget};
    Arena scratch = part_arena;
    Status status = STATUS_OK;
    for (size_t part = 0; part < sorter->merge.part_count && !status; part++) {
        Piece rows;
        arena_reset(&part_arena);
        status = merge_part(&sorter->merge, part, &scratch, &part_arena, &rows, error);
        if (!status && rows.rows) {
            status = row_buffer_append(&kept, (Piece){rows.columns + position, rows.rows});
        }
    }
    if (!status) {
        void *none;
        const Vector *all = kept.rows ? pieces_column(&kept.pieces, 0, &scratch)
                                      : vector_new(column->type, 0, &scratch, &none);
        *vector = all ? vector_copy(all, arena) : NULL;
        status = *vector ? STATUS_OK : STATUS_NO_MEMORY;
    }
    row_buffer_free(&kept);
    arena_free(&part_arena);
    arena_free(&scratch);
    return status;
}

const OperatorClass top_operator = {
    .shared_size = sizeof(Top),
    .create = top_create,
    .finish = sorter_finish,
    .destroy = top_destroy,
    .stage_size = sizeof(TopStage),
    .open = top_open,
    .push = top_push,
    .end_split = top_end_split,
    .drain = top_drain,
    .close = top_close,
    .producer_size = sizeof(SorterOutput),
    .split_count = sorter_split_count,
    .open_producer = sorter_open_producer,
    .claim = sorter_claim,
    .produce = sorter_produce,
    .close_producer = sorter_close_producer,
};
