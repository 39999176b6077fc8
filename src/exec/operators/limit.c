// LIMIT: the first rows in input order. OFFSET: those after them.
//
// Only the driver with the earliest split lets rows through. The others set theirs aside and keep
// working, so that a selective filter before the limit still runs on every core.
#include "exec/operator.h"

enum { MOST_SET_ASIDE = 8 << 20 }; // bytes a driver

typedef struct {
    _Atomic int64_t passed;
} Limit;

typedef struct {
    const Vector **columns;
    uint32_t rows;
} HeldPage;

typedef struct {
    Arena held_arena;
    Arena page_arena;
    LIST(HeldPage) held;
    int64_t held_rows;
} LimitStage;

static int64_t rows_wanted(const Stage *stage) {
    const Limit *shared = stage->op->state;
    const Node *node = stage->op->step->node;
    return (node->kind == NODE_OFFSET ? INT64_MAX : node->limit.count) - shared->passed;
}

static Status limit_open(Stage *stage) {
    LimitStage *local = stage->state;
    local->held_arena.budget = local->page_arena.budget = stage->driver->arena.budget;
    return STATUS_OK;
}

static Status cut_page(Page *page, int64_t rows) {
    return page_narrow(page, (Selection){NULL, (uint32_t)MIN(rows, page->rows)});
}

static Status apply_offset(const Stage *stage, Page *page) {
    const Node *node = stage->op->step->node;
    int64_t left = node->limit.count - ((const Limit *)stage->op->state)->passed;
    if (node->kind != NODE_OFFSET || left <= 0) {
        return STATUS_OK;
    }
    uint32_t *rows, count = 0;
    TRY_ALLOC(rows = ARENA_ARRAY(page->arena, uint32_t, page->rows));
    for (int64_t row = left; row < page->rows; row++) {
        rows[count++] = (uint32_t)row;
    }
    return page_narrow(page, (Selection){rows, count});
}

static Status let_through(Stage *stage, Page *page) {
    Limit *shared = stage->op->state;
    TRY(cut_page(page, rows_wanted(stage)));
    uint32_t rows = page->rows;
    TRY(apply_offset(stage, page));
    Status status = stage_emit(stage, page);
    // Rows that failed on their way must not make another driver think the limit is met.
    shared->passed += !status || status == STATUS_ENOUGH ? rows : 0;
    return status ? status : rows_wanted(stage) ? STATUS_OK : STATUS_ENOUGH;
}

static Status set_aside(Stage *stage, Page *page) {
    LimitStage *local = stage->state;
    const ColumnList *carried = &stage->op->step->carried;
    const Vector **columns;
    HeldPage held = {.rows = page->rows};
    TRY(page_get_columns(page, carried, &columns, stage->driver->error));
    TRY_ALLOC(held.columns = ARENA_ARRAY(&local->held_arena, const Vector *, carried->count));
    for (size_t i = 0; i < carried->count; i++) {
        TRY_ALLOC(held.columns[i] = vector_copy(columns[i], &local->held_arena));
    }
    local->held_rows += held.rows;
    return LIST_PUSH(&local->held_arena, &local->held, held);
}

static Status release_held(Stage *stage) {
    LimitStage *local = stage->state;
    const ColumnList *carried = &stage->op->step->carried;
    size_t count = local->held.count;
    if (count == 0) {
        return STATUS_OK;
    }
    const HeldPage *held = local->held.items;
    memset(&local->held, 0, sizeof local->held);
    local->held_rows = 0;
    TRY(driver_wait_until_first(stage->driver));
    for (size_t i = 0; i < count; i++) {
        Page page;
        arena_reset(&local->page_arena);
        TRY(page_start(&page, stage->driver->execution->plan->slot_count, held[i].rows,
                       &local->page_arena));
        page_set_columns(&page, carried, held[i].columns);
        TRY(let_through(stage, &page));
    }
    arena_reset(&local->held_arena);
    return STATUS_OK;
}

static Status limit_push(Stage *stage, Page *page) {
    LimitStage *local = stage->state;
    if (driver_is_first(stage->driver)) {
        TRY(release_held(stage));
        return let_through(stage, page);
    }
    int64_t room = rows_wanted(stage) - local->held_rows;
    if (room > 0) {
        TRY(cut_page(page, room));
        TRY(set_aside(stage, page));
    }
    if (room <= page->rows || local->held_arena.size > MOST_SET_ASIDE) {
        TRY(release_held(stage));
    }
    return rows_wanted(stage) ? STATUS_OK : STATUS_ENOUGH;
}

static void limit_close(Stage *stage) {
    LimitStage *local = stage->state;
    arena_free(&local->page_arena);
    arena_free(&local->held_arena);
}

const OperatorClass limit_operator = {
    .shared_size = sizeof(Limit),
    .stage_size = sizeof(LimitStage),
    .open = limit_open,
    .push = limit_push,
    .end_split = release_held,
    .close = limit_close,
};
