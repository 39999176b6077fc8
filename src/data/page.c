#include "data/page.h"

#include <assert.h>

struct PageSlot {
    const Vector *vector;
    const Narrowing *as_of; // the vector has the rows that were left after this
    bool lazy;
    uint32_t column;
};

struct Narrowing {
    Narrowing *previous;
    Selection kept; // of the rows that the previous one left

    // The same rows as an earlier narrowing numbered them, from the last time that was asked.
    bool composed;
    const Narrowing *composed_base;
    Selection composition;
};

Status page_start(Page *page, uint32_t width, uint32_t rows, Arena *arena) {
    *page = (Page){.rows = rows, .width = width, .arena = arena};
    TRY_ALLOC(page->slots = ARENA_ZEROED(arena, PageSlot, width));
    return STATUS_OK;
}

void page_set(Page *page, uint32_t slot, const Vector *vector) {
    assert(slot < page->width && vector->rows == page->rows);
    page->slots[slot] = (PageSlot){.vector = vector, .as_of = page->narrowing};
}

void page_set_lazy(Page *page, uint32_t slot, uint32_t column) {
    assert(slot < page->width && !page->narrowing);
    page->slots[slot] = (PageSlot){.lazy = true, .column = column};
}

// The page's present rows, among those that `base` left.
static Status rows_since(Page *page, const Narrowing *base, Selection *selection) {
    *selection = (Selection){NULL, page->rows};
    Narrowing *latest = page->narrowing;
    for (const Narrowing *step = latest; step != base; step = step->previous) {
        if (step->composed && step->composed_base == base) {
            TRY(selection_compose(step->composition, *selection, page->arena, selection));
            break;
        }
        TRY(selection_compose(step->kept, *selection, page->arena, selection));
    }
    if (latest) {
        latest->composed = true;
        latest->composed_base = base;
        latest->composition = *selection;
    }
    return STATUS_OK;
}

Status page_get(Page *page, uint32_t slot, const Vector **vector, Error *error) {
    PageSlot *held = &page->slots[slot];
    assert(slot < page->width && (held->lazy || held->vector));
    if (held->lazy || held->as_of != page->narrowing) {
        Selection selection;
        TRY(rows_since(page, held->as_of, &selection));
        if (held->lazy) {
            TRY(page->load(page->source, held->column, selection, page->arena, vector, error));
        } else {
            TRY_ALLOC(*vector = vector_take(held->vector, selection, page->arena));
        }
        page_set(page, slot, *vector);
    }
    *vector = held->vector;
    return STATUS_OK;
}

bool page_settles(const Page *page, Predicate comparison, bool *answer) {
    const PageSlot *held = &page->slots[comparison.column];
    if (!page->statistics || !held->lazy) {
        return false;
    }
    comparison.column = held->column;
    ColumnStatistics known = statistics_describe(page->statistics, held->column);
    Match match = predicate_judge_bounds(&comparison, &known);
    *answer = match == MATCH_ALL;
    return match != MATCH_SOME;
}

Status page_narrow(Page *page, Selection selection) {
    if (selection.count == page->rows) {
        return STATUS_OK;
    }
    Narrowing *narrowing;
    TRY_ALLOC(narrowing = ARENA_NEW(page->arena, Narrowing));
    narrowing->previous = page->narrowing;
    narrowing->kept = selection;
    page->narrowing = narrowing;
    page->rows = selection.count;
    return STATUS_OK;
}

typedef struct {
    Page *page;
    Selection selection;
} ViewSource;

// A view may repeat a row, as MV_EXPAND and joins do.
static bool repeats_long_cells(const Vector *whole, Selection selection) {
    enum { MOST_COPIED = 16 * PAGE_ROWS };
    if (whole->form != VECTOR_FLAT || !whole->offsets || !selection.rows) {
        return false;
    }
    size_t values = 0;
    for (uint32_t i = 0; i < selection.count; i++) {
        values += whole->offsets[selection.rows[i] + 1] - whole->offsets[selection.rows[i]];
    }
    return values > MOST_COPIED && values > whole->offsets[whole->rows];
}

static Status load_from_viewed(void *source, uint32_t slot, Selection selection, Arena *arena,
                               const Vector **vector, Error *error) {
    const ViewSource *viewed = source;
    const Vector *whole;
    TRY(page_get(viewed->page, slot, &whole, error));
    TRY(selection_compose(viewed->selection, selection, arena, &selection));
    TRY_ALLOC(*vector = repeats_long_cells(whole, selection)
                            ? vector_dictionary(whole, selection.rows, selection.count, arena)
                            : vector_take(whole, selection, arena));
    return STATUS_OK;
}

Status page_view(Page *page, Selection selection, Arena *arena, Page *view) {
    ViewSource *source;
    TRY_ALLOC(source = ARENA_NEW(arena, ViewSource));
    *source = (ViewSource){page, selection};
    TRY(page_start(view, page->width, selection.count, arena));
    view->load = load_from_viewed;
    view->source = source;
    for (uint32_t slot = 0; slot < page->width; slot++) {
        page_set_lazy(view, slot, slot);
    }
    return STATUS_OK;
}
