// A page is up to PAGE_ROWS rows on their way through a pipeline. Each column of the query has one
// slot in it.
//
// Columns are lazy twice over. A source's column is decoded when someone first asks for it, and
// only for the rows that are still in the page. Narrowing the page touches no column: each is
// compacted when it is next asked for. So operators and kernels see only dense vectors.
#pragma once

#include "data/predicate.h"
#include "data/vector.h"

// Makes the selected rows of a lazy column. It is called at most once a column and page.
typedef Status (*ColumnLoader)(void *source, uint32_t column, Selection selection, Arena *arena,
                               const Vector **vector, Error *error);

typedef struct PageSlot PageSlot;
typedef struct Narrowing Narrowing;

typedef struct {
    uint32_t rows;
    uint32_t width;
    Arena *arena; // for everything that dies with the page
    PageSlot *slots;
    Narrowing *narrowing; // the latest, or NULL
    ColumnLoader load;
    void *source;
    // Of the source's columns, over these rows and maybe more; or NULL.
    const Statistics *statistics;
} Page;

// A page whose slots are all empty.
MUST_USE Status page_start(Page *page, uint32_t width, uint32_t rows, Arena *arena);

// `vector` has the page's present rows.
void page_set(Page *page, uint32_t slot, const Vector *vector);

// Has `page->load` make the slot from its source's `column` on demand. Call before any narrowing.
void page_set_lazy(Page *page, uint32_t slot, uint32_t column);

MUST_USE Status page_get(Page *page, uint32_t slot, const Vector **vector, Error *error);

// Whether statistics show that a comparison of a column that is not yet loaded gives one answer,
// true or false, in every row. The predicate's `column` is a slot.
bool page_settles(const Page *page, Predicate comparison, bool *answer);

// Keeps the selected rows, which ascend without repeats and live as long as the page.
MUST_USE Status page_narrow(Page *page, Selection selection);

// A second page of any selection of the rows of `page`, which stays as it is. The view's columns
// are taken from it on demand, so it must not be narrowed while the view is in use.
MUST_USE Status page_view(Page *page, Selection selection, Arena *arena, Page *view);
