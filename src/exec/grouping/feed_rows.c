#include "exec/grouping/feed_rows.h"

Status feed_rows_take(FeedRows *rows, size_t first_column, Selection selection, Arena *arena) {
    const Vector **columns;
    TRY_ALLOC(columns = ARENA_ARRAY(arena, const Vector *, rows->width));
    for (size_t i = 0; i < rows->width; i++) {
        TRY_ALLOC(columns[i] = i < first_column ? rows->columns[i]
                                                : vector_take(rows->columns[i], selection, arena));
    }
    rows->columns = columns;
    rows->count = selection.count;
    return STATUS_OK;
}

static Status expand_part(const FeedExpansion *expansion, FeedRows rows, uint32_t first,
                          uint32_t count, Arena *scratch, Error *error) {
    uint32_t *positions;
    TRY(context_check(expansion->context));
    TRY_ALLOC(positions = ARENA_ARRAY(scratch, uint32_t, count));
    for (uint32_t i = 0; i < count; i++) {
        positions[i] = first + i;
    }
    TRY(feed_rows_take(&rows, 0, (Selection){positions, count}, scratch));
    return feed_rows_expand(expansion, rows, scratch, error);
}

// So that the combinations of a whole page's keys never stand in memory together.
static Status expand_in_halves(const FeedExpansion *expansion, FeedRows rows, Error *error) {
    Arena scratch = {.budget = expansion->context->budget};
    uint32_t half = rows.count / 2;
    Status status = expand_part(expansion, rows, 0, half, &scratch, error);
    arena_free(&scratch);
    if (!status) {
        status = expand_part(expansion, rows, half, rows.count - half, &scratch, error);
    }
    arena_free(&scratch);
    return status;
}

Status feed_rows_expand(const FeedExpansion *expansion, FeedRows rows, Arena *scratch,
                        Error *error) {
    size_t key_count = expansion->key_count;
    uint64_t combinations;
    TRY(keys_count_combinations(rows.columns, key_count, rows.count, &combinations, error));
    if (combinations > (uint64_t)16 * PAGE_ROWS && rows.count > 1) {
        return expand_in_halves(expansion, rows, error);
    }
    Selection sources;
    TRY(keys_expand(rows.columns, key_count, rows.count, scratch, &sources));
    TRY(sources.rows ? feed_rows_take(&rows, key_count, sources, scratch) : STATUS_OK);
    return expansion->take(expansion->user, rows, scratch, error);
}
