// MV_EXPAND: a row for each value, in pages of bounded size. A null stays one row.
#include "exec/operator.h"

typedef struct {
    Arena arena; // for the page being made
} Expand;

// How far a page has been expanded.
typedef struct {
    uint32_t row;
    uint32_t values_done; // of that row
} Progress;

static Status expand_open(Stage *stage) {
    ((Expand *)stage->state)->arena = (Arena){.budget = stage->op->execution->context->budget};
    return STATUS_OK;
}

static void expand_close(Stage *stage) {
    arena_free(&((Expand *)stage->state)->arena);
}

// Makes the next values, and says which row each came from.
static Status next_values(const Vector *from, Progress *progress, Arena *arena, Selection *sources,
                          const Vector **result) {
    uint32_t *rows, *positions;
    uint8_t *nulls;
    TRY_ALLOC(rows = ARENA_ARRAY(arena, uint32_t, PAGE_ROWS));
    TRY_ALLOC(positions = ARENA_ARRAY(arena, uint32_t, PAGE_ROWS));
    TRY_ALLOC(nulls = arena_zeroed(arena, PAGE_ROWS));
    uint32_t count = 0;
    bool has_nulls = false;
    Progress at = *progress;
    while (at.row < from->rows && count < PAGE_ROWS) {
        Cell cell = vector_cell(from, at.row);
        rows[count] = at.row;
        positions[count++] = cell.count ? cell.first + at.values_done : 0;
        nulls[count - 1] = cell.count == 0;
        has_nulls |= cell.count == 0;
        bool ends_row = at.values_done + 1 >= cell.count;
        at = (Progress){at.row + ends_row, ends_row ? 0 : at.values_done + 1};
    }
    *progress = at;
    *sources = (Selection){rows, count};

    void *values;
    Vector *vector;
    TRY_ALLOC(*result = vector = vector_new(from->type, count, arena, &values));
    gather(values, vector_owner(from)->values, type_width(from->type), positions, count);
    vector->nulls = has_nulls ? nulls : NULL;
    return STATUS_OK;
}

static Status expand_push(Stage *stage, Page *page) {
    const ExpandNode *node = &stage->op->step->node->expand;
    Arena *arena = &((Expand *)stage->state)->arena;
    const Vector *from;
    TRY(page_get(page, node->from->slot, &from, stage->driver->error));
    const Vector *owner = vector_owner(from);
    if (owner->offsets && owner->offsets[owner->form == VECTOR_FLAT ? owner->rows : 1] == 0) {
        TRY_ALLOC(owner = from = vector_constant(from->type, NULL, page->rows, page->arena));
    }
    if (!owner->offsets) {
        if (node->to->has_slot) {
            page_set(page, node->to->slot, from);
        }
        return stage_emit(stage, page);
    }
    for (Progress progress = {0}; progress.row < page->rows;) {
        Selection sources;
        const Vector *values;
        Page view;
        arena_reset(arena);
        TRY(next_values(from, &progress, arena, &sources, &values));
        TRY(page_view(page, sources, arena, &view));
        if (node->to->has_slot) {
            page_set(&view, node->to->slot, values);
        }
        TRY(stage_emit(stage, &view));
    }
    return STATUS_OK;
}

const OperatorClass expand_operator = {
    .stage_size = sizeof(Expand),
    .open = expand_open,
    .push = expand_push,
    .close = expand_close,
};
