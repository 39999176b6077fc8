#include "tables/elasticsearch/pager.h"

#include "tables/elasticsearch/slices.h"

enum {
    // The first page tells how large the documents are.
    FIRST_ROWS = 500,
    MOST_ROWS = 10000,
    PAGE_BYTES = 4 << 20,
    // All the pages in flight and in the queue, as a share of the query's memory.
    PAGES_PER_BUDGET = 64,
    GROWTH_UNDER_LIMIT = 8,
};

static void free_cursor(void *pager) {
    buffer_free(&((Pager *)pager)->cursor);
}

static Status spell_search(Pager *pager, const Retrieval *retrieval, Arena *arena) {
    const Layout *layout = pager->scanner->layout;
    Inquiry inquiry;
    json_t *search;
    TRY(slice_spell(pager->slice, retrieval->query, arena, &inquiry));
    TRY(json_keep(arena, json_copy(layout->request), &search));
    TRY(json_put(search, "query",
                 json_array_size(layout->named_queries)
                     ? json_pack("{s{sOsO}}", "bool", "filter", inquiry.query, "should",
                                 layout->named_queries)
                     : json_deep_copy(inquiry.query)));
    TRY(inquiry.slice ? json_put(search, "slice", json_incref(inquiry.slice)) : STATUS_OK);
    TRY(json_put(search, "sort", retrieval->sort ? json_copy(retrieval->sort) : json_array()));
    TRY(json_push(json_object_get(search, "sort"), json_string("_doc")));
    // Told not to count at all, some versions of OpenSearch skip shards that have more sorted hits.
    TRY(json_put(search, "track_total_hits", retrieval->sort ? json_integer(1) : json_false()));
    return json_spell(search, arena, &pager->search);
}

Status pager_start(Pager *pager, const Line *line, HitScanner *scanner, const Retrieval *retrieval,
                   Slice slice, Arena *arena) {
    int64_t size = scanner->layout->indices->page_size;
    size = size                      ? size
           : retrieval->rows_to_pass ? MIN(retrieval->rows_to_pass, MOST_ROWS)
                                     : FIRST_ROWS;
    *pager = (Pager){line, scanner, slice, .cursor.budget = arena->budget, .size = size};
    TRY(arena_defer(arena, free_cursor, pager));
    return spell_search(pager, retrieval, arena);
}

static Status take_hits(void *state, HttpCall **call, Str body, bool *is_busy, Error *error) {
    Pager *pager = state;
    const Layout *layout = pager->scanner->layout;
    hits_free(pager->hits);
    TRY_ALLOC(pager->hits = hits_new(layout));
    TRY(hits_parse(pager->hits, pager->scanner, call, body, error));
    return snapshot_check(layout->indices->snapshot, pager->hits->envelope, is_busy, error);
}

static Status fetch(Pager *pager, int64_t size, Arena *arena, Error *error) {
    Str cursor = buffer_str(&pager->cursor), body;
    const char *members;
    TRY_ALLOC(members = cursor.length
                            ? arena_printf(arena, ",\"size\":%" PRId64 ",\"search_after\":[%.*s]",
                                           size, STR_ARGS(cursor))
                            : arena_printf(arena, ",\"size\":%" PRId64, size));
    TRY(snapshot_spell(pager->scanner->layout->indices->snapshot, pager->search, str_from(members),
                       arena, &body, error));
    return line_search(pager->line, SEARCH_PATH, body, take_hits, pager, error);
}

static void resize_pages(Pager *pager, const Indices *indices) {
    const Hits *hits = pager->hits;
    size_t bytes = MIN(PAGE_BYTES, budget_limit(indices->arena.budget) / PAGES_PER_BUDGET);
    int64_t fitting = (int64_t)(bytes * (size_t)hits->rows / hits->text.length);
    int64_t most = MIN(
        MOST_ROWS, MAX(pager->size * GROWTH_UNDER_LIMIT, pager->size < FIRST_ROWS ? 0 : MOST_ROWS));
    pager->size = indices->page_size ? indices->page_size : MIN(MAX(fitting, 1), most);
}

static Status advance(Pager *pager, int64_t size, int64_t enough, Error *error) {
    Hits *hits = pager->hits;
    if (!hits_cursor(hits).length) {
        return FAIL(error, STATUS_IO, "a hit has no sort values, so the next page cannot be found");
    }
    resize_pages(pager, hits->layout->indices);
    if (pager->slice.shards > 1 && hits->rows >= size && hits->rows < enough) {
        hits_drop_last_ties(hits);
    }
    Str cursor = hits_cursor(hits);
    if (!cursor.length) {
        return FAIL(error, STATUS_IO, "max_result_window is too small to page through %d shards",
                    pager->slice.shards);
    }
    if (str_equal(cursor, buffer_str(&pager->cursor))) {
        return FAIL(error, STATUS_IO, "the cluster sent the same page twice");
    }
    pager->cursor.length = 0;
    return buffer_append_str(&pager->cursor, cursor);
}

Status pager_next(Pager *pager, int64_t enough, Hits **hits, Error *error) {
    const Indices *indices = pager->scanner->layout->indices;
    // A page that is to be followed must have room for a tie from each shard, and one hit more.
    int64_t shards = pager->slice.shards;
    int64_t size = pager->size;
    if (shards > 1) {
        size = indices->page_size ? MAX(size, shards + 1) : size + MIN(shards, MOST_ROWS - size);
    }
    size = MIN(MIN(size, enough), indices->mapping.result_window);
    Arena arena = {.budget = indices->arena.budget};
    Status status = fetch(pager, size, &arena, error);
    arena_free(&arena);
    if (!status && pager->hits->rows) {
        status = advance(pager, size, enough, error);
    }
    *hits = status ? NULL : pager->hits;
    hits_free(status ? pager->hits : NULL);
    pager->hits = NULL;
    return status;
}
