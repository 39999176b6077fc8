// Judges the filter by the page index. Columns break into pages at different rows, so it is judged
// once for each stretch of rows within which no filtered column turns a page.
#include "prune.h"
#include "statistics.h"

// A filtered column. Without an index it has the row group's statistics throughout.
typedef struct {
    uint32_t column;
    ColumnStatistics known; // of the current page
    int64_t rows;           // that `known` describes
    const Leaf *leaf;
    OffsetIndex locations;
    PageSummary *summaries;
    size_t next_page;
} Track;

typedef struct {
    Statistics base; // of the current stretch
    GroupReader *reader;
    LIST(Track) tracks;
    bool has_index;
} Sweep;

static Track *find_track(const Sweep *sweep, uint32_t column) {
    for (size_t i = 0; i < sweep->tracks.count; i++) {
        if (sweep->tracks.items[i].column == column) {
            return &sweep->tracks.items[i];
        }
    }
    return NULL;
}

// Of a count over a whole page, only "none" and "all" carry over to a part of it.
static int64_t count_in_part(int64_t count, int64_t rows, int64_t part_rows) {
    if (count == 0) {
        return 0;
    }
    return count == rows ? part_rows : COUNT_UNKNOWN;
}

static void describe(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    const Track *track = find_track((const Sweep *)self, column);
    if (track) {
        *known = track->known;
        known->exact = false;
        known->null_count = count_in_part(known->null_count, track->rows, self->rows);
        known->nan_count = known->nan_count ? COUNT_UNKNOWN : 0;
    }
}

static Status load_index(GroupReader *reader, Track *track, Error *error) {
    ChunkReader *chunk;
    TRY(group_reader_chunk(reader, track->leaf, &chunk, error));
    PageReader *pages = &chunk->pages;
    if (!pages->chunk.column_index.offset || !pages->chunk.offset_index.offset) {
        return STATUS_OK;
    }
    TRY(pages_load_index(pages, &reader->arena, error));
    if (pages->index.count == 1) {
        return STATUS_OK;
    }
    Str bytes;
    TRY(window_fetch(&pages->window, pages->chunk.column_index, 0, &bytes, error));
    TRY(arena_copy_str(&reader->arena, bytes, &bytes));
    TRY_ALLOC(track->summaries = ARENA_ARRAY(&reader->arena, PageSummary, pages->index.count));
    Thrift thrift = thrift_over(bytes);
    parse_column_index(&thrift, track->summaries, pages->index.count);
    track->locations = pages->index;
    return thrift.failed ? FAIL(error, STATUS_BAD_DATA, "the column index is damaged") : STATUS_OK;
}

// Reads the index of each column whose condition the row group's statistics leave open.
static Status add_tracks(Sweep *sweep, const Predicate *predicate, Error *error) {
    for (size_t i = 0; i < predicate->child_count; i++) {
        TRY(add_tracks(sweep, &predicate->children[i], error));
    }
    if (predicate->kind <= PREDICATE_OR) {
        return STATUS_OK;
    }
    GroupReader *reader = sweep->reader;
    const RowGroup *group = reader->group;
    if (!find_track(sweep, predicate->column)) {
        Track fresh = {predicate->column, STATISTICS_UNKNOWN, group->rows,
                       .leaf = layout_leaf_of(&group->file->layout, predicate->column)};
        row_group_describe(group, predicate->column, &fresh.known);
        TRY(LIST_PUSH(&reader->arena, &sweep->tracks, fresh));
    }
    Track *track = find_track(sweep, predicate->column);
    Match match;
    TRY(predicate_judge(predicate, &sweep->base, &match, error));
    if (match == MATCH_SOME && track->leaf && !track->summaries) {
        TRY(group_reader_place(reader, track->leaf, load_index(reader, track, error), error));
        sweep->has_index |= track->summaries != NULL;
    }
    return STATUS_OK;
}

// Moves a track to the page that holds `row`, and returns where that page ends.
static int64_t advance_track(const RowGroup *group, Track *track, int64_t row) {
    const OffsetIndex *locations = &track->locations;
    size_t next = track->next_page;
    while (next < locations->count && locations->pages[next].first_row <= row) {
        next++;
    }
    int64_t end = next < locations->count ? locations->pages[next].first_row : group->rows;
    if (next != track->next_page) {
        const PageSummary *page = &track->summaries[next - 1];
        track->next_page = next;
        track->rows = end - locations->pages[next - 1].first_row;
        // Some writers mark a page as all null when they merely have no bounds for it.
        StoredStatistics stored = page->statistics;
        if (page->all_null) {
            stored.min = stored.max = (Str){0};
        }
        track->known = statistics_interpret(group->file, track->leaf, &stored, track->rows);
    }
    return end;
}

Status prune_by_pages(GroupReader *reader, const ScanRequest *request, Error *error) {
    Sweep sweep = {.base = {.rows = reader->group->rows, .describe = describe}, .reader = reader};
    TRY(add_tracks(&sweep, request->filter, error));
    if (!sweep.has_index) {
        return STATUS_OK;
    }
    RowRange whole = reader->ranges.items[0];
    RowRanges *kept = &reader->ranges;
    kept->count = 0;
    for (RowRange stretch = whole; stretch.first < whole.end; stretch.first = stretch.end) {
        stretch.end = whole.end;
        for (size_t i = 0; i < sweep.tracks.count; i++) {
            int64_t end = advance_track(reader->group, &sweep.tracks.items[i], stretch.first);
            stretch.end = MIN(stretch.end, end);
        }
        sweep.base.rows = stretch.end - stretch.first;
        Match match;
        TRY(predicate_judge(request->filter, &sweep.base, &match, error));
        if (match == MATCH_NONE) {
            context_count(reader->group->file->context, COUNTER_ROWS_SKIPPED_BY_PAGE_INDEX,
                          (uint64_t)sweep.base.rows);
        } else if (kept->count && kept->items[kept->count - 1].end == stretch.first) {
            kept->items[kept->count - 1].end = stretch.end;
        } else {
            TRY(LIST_PUSH(&reader->arena, kept, stretch));
        }
    }
    return STATUS_OK;
}
