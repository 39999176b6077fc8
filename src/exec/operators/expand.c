// MV_EXPAND: a row for each value, in pages of bounded size. A null stays one row.
#include "exec/operator.h"

typedef struct {
    Arena values_arena;
    Arena page_arena;
} Expand;

static Status expand_open(Stage *stage) {
    Expand *self = stage->state;
    self->values_arena = self->page_arena = (Arena){.budget = stage->driver->arena.budget};
    return STATUS_OK;
}

static void expand_close(Stage *stage) {
    Expand *self = stage->state;
    arena_free(&self->values_arena);
    arena_free(&self->page_arena);
}

static Status emit_values(Stage *stage, Page *page, const Vector *values) {
    const Column *to = stage->op->step->node->expand.to;
    if (to->has_slot) {
        page_set(page, to->slot, values);
    }
    return stage_emit(stage, page);
}

// How many rows from `first` on to expand together. A constant or a dictionary may repeat a long
// multivalue in every row, which must not be spelt out all at once.
static uint32_t rows_to_expand(const Vector *from, uint32_t first) {
    uint32_t end = from->form == VECTOR_FLAT ? from->rows : first;
    for (size_t values = 0; end < from->rows && values < (size_t)4 * PAGE_ROWS; end++) {
        values += vector_cell(from, end).count;
    }
    return end - first;
}

static Status expand_rows(Stage *stage, Page *page, const Vector *from, uint32_t first,
                          uint32_t count) {
    Expand *self = stage->state;
    Selection sources;
    arena_reset(&self->values_arena);
    TRY_ALLOC(from = count < from->rows ? vector_slice(from, first, count, &self->values_arena)
                                        : from);
    TRY_ALLOC(from = vector_flatten(from, &self->values_arena));
    TRY_ALLOC(from = vector_expand(from, true, &self->values_arena, &sources));
    for (uint32_t done = 0; done < sources.count; done += PAGE_ROWS) {
        Arena *arena = &self->page_arena;
        uint32_t length = MIN(PAGE_ROWS, sources.count - done);
        uint32_t *rows;
        arena_reset(arena);
        TRY_ALLOC(rows = ARENA_ARRAY(arena, uint32_t, length));
        for (uint32_t i = 0; i < length; i++) {
            rows[i] = first + selection_row(sources, done + i);
        }
        Page view;
        const Vector *values;
        TRY(page_view(page, (Selection){rows, length}, arena, &view));
        TRY_ALLOC(values = vector_slice(from, done, length, arena));
        TRY(emit_values(stage, &view, values));
    }
    return STATUS_OK;
}

static Status expand_push(Stage *stage, Page *page) {
    const Vector *from;
    TRY(page_get(page, stage->op->step->node->expand.from->slot, &from, stage->driver->error));
    if (!vector_owner(from)->offsets) {
        return emit_values(stage, page, from);
    }
    for (uint32_t first = 0, count; first < from->rows; first += count) {
        count = rows_to_expand(from, first);
        TRY(expand_rows(stage, page, from, first, count));
    }
    return STATUS_OK;
}

const OperatorClass expand_operator = {
    .stage_size = sizeof(Expand),
    .open = expand_open,
    .push = expand_push,
    .close = expand_close,
};
