// Reads a source and applies the filter that follows it.
//
// A split is first judged by its statistics. It may be skipped; some conditions may hold for all
// its rows and need no evaluation; and if all do, the aggregate that follows may be answered
// without reading it.
#include "exec/aggregate.h"
#include "exec/scan_splits.h"
#include "exec/top.h"

// ---- Lazy pages

static Status load_column(void *state, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    PageSource *source = state;
    Driver *driver = source->stage->driver;
    Stage *asker = driver_enter(driver, source->stage);
    Status status =
        source->reading ? reading_will_load(source->reading, column, selection, error) : STATUS_OK;
    if (!status) {
        status = source->reader->load(source->reader, column, selection, arena, vector, error);
    }
    driver_enter(driver, asker);
    return status;
}

Status page_source_start(PageSource *source, Batch batch, Page *page) {
    TRY(driver_start_page(source->stage->driver, batch.rows, page));
    if (source->reading) {
        source->reading->first_row = batch.first_row;
    }
    page->load = load_column;
    page->source = source;
    for (size_t i = 0; i < source->node->columns.count; i++) {
        const ScanColumn *column = &source->node->columns.items[i];
        page_set_lazy(page, column->column->slot, column->field);
    }
    return STATUS_OK;
}

// ---- Reading a split

static Status scan_open(Stage *stage) {
    ScanStage *local = stage->state;
    Driver *driver = stage->driver;
    const ScanStep *step = &stage->op->step->scan;
    TRY_ALLOC(local->conditions = ARENA_ARRAY(&driver->arena, Evaluator *, step->conditions.count));
    TRY_ALLOC(local->holds = ARENA_ZEROED(&driver->arena, bool, step->conditions.count));
    for (size_t i = 0; i < step->conditions.count; i++) {
        TRY(evaluator_create(step->conditions.items[i].expr, driver->execution->session,
                             &driver->arena, &local->conditions[i]));
    }
    return reading_init(&local->reading, &((ScanState *)stage->op->state)->ahead, &driver->arena);
}

static Status add_row_ids(Stage *stage, int64_t first_row, Page *page) {
    ScanStage *local = stage->state;
    if ((first_row + page->rows) >> ROW_ID_BITS) {
        return FAIL(stage->driver->error, STATUS_BAD_DATA,
                    "[%.*s] has a row group of over 2^%d rows",
                    STR_ARGS(stage->op->step->node->scan.label), ROW_ID_BITS);
    }
    int64_t first = (int64_t)local->piece->split << ROW_ID_BITS | first_row;
    int64_t *ids;
    const Vector *vector;
    TRY_ALLOC(vector = vector_new(TYPE_LONG, page->rows, page->arena, &ids));
    for (int64_t row = 0, rows = page->rows; row < rows; row++) {
        ids[row] = first + row;
    }
    page_set(page, stage->op->step->scan.row_id->slot, vector);
    return STATUS_OK;
}

// Once it is clear that a top-N will load its key for most pages, its bound is the first condition:
// it soon leaves whole pages without a row, and their other columns are not decompressed.
static Status filter_page(Stage *stage, Page *page) {
    enum { CLEAR_LEAD = 3 };
    ScanStage *local = stage->state;
    const ScanStep *step = &stage->op->step->scan;
    Error *error = stage->driver->error;
    bool bounds_first = step->bounded_by && local->fruitful_lead >= CLEAR_LEAD;
    if (bounds_first && (step->conditions.count || stage->next->op->step != step->bounded_by)) {
        TRY(top_narrow(&stage->op->execution->operators[step->bounded_by->id], page, error));
    }
    for (size_t i = 0; i < step->conditions.count && page->rows; i++) {
        if (!local->holds[i]) {
            TRY(evaluator_filter(local->conditions[i], page, error));
        }
    }
    local->fruitful_lead += bounds_first || page->rows ? 1 : -1;
    return STATUS_OK;
}

static Status read_batches(Stage *stage, const Split *split, Reader *reader, uint64_t *rows_read) {
    ScanStage *local = stage->state;
    const ScanStep *step = &stage->op->step->scan;
    Error *error = stage->driver->error;
    PageSource source = {stage, &stage->op->step->node->scan, reader,
                         local->reading.split ? &local->reading : NULL};
    StatisticsCache cache;
    statistics_cache_start(&cache, &split->statistics);
    for (;;) {
        Batch batch = {0};
        Page page;
        TRY(reader->next(reader, &batch, error));
        if (batch.rows == 0) {
            return STATUS_OK;
        }
        *rows_read += batch.rows;
        TRY(page_source_start(&source, batch, &page));
        page.statistics = step->trusts_full_matches ? &cache.statistics : NULL;
        if (step->row_id) {
            TRY(add_row_ids(stage, batch.first_row, &page));
        }
        if (batch.kept) {
            TRY(page_narrow(&page, *batch.kept));
        }
        TRY(page.rows ? filter_page(stage, &page) : STATUS_OK);
        TRY(stage_emit(stage, &page));
    }
}

static Status read_split(Stage *stage, ListedSplit *listed, RowRange range) {
    Split *split = listed->split;
    Context *context = stage->op->execution->context;
    bool is_answered;
    TRY(scan_statistics_answer(stage, &split->statistics, &is_answered));
    if (is_answered) {
        if (atomic_exchange(&listed->counted, true)) {
            return STATUS_OK; // another piece has answered for the whole split
        }
        context_count(context, COUNTER_ROW_GROUPS_ANSWERED_BY_STATISTICS, 1);
        return aggregate_answer(stage->next, &stage->op->step->node->scan, &split->statistics);
    }

    Reader *reader;
    TRY(split->read(split, range, &reader, stage->driver->error));
    if (!reader) {
        return STATUS_OK;
    }
    uint64_t rows_read = 0;
    Status status = read_batches(stage, split, reader, &rows_read);
    reader->close(reader);
    stage->profile.rows_in += rows_read;
    context_count(context, COUNTER_ROWS_READ, rows_read);
    context_count(context, COUNTER_ROW_GROUPS_READ,
                  rows_read && !atomic_exchange(&listed->counted, true));
    return status;
}

static Status read_unless_hopeless(Stage *stage, const ScanPiece *piece) {
    ScanState *shared = stage->op->state;
    bool hopeless = false;
    if (piece->has_best) {
        TRY(scan_cannot_reach_top(stage, piece, &hopeless));
    }
    if (hopeless) {
        context_count(stage->op->execution->context, COUNTER_ROW_GROUPS_SKIPPED_BY_STATISTICS,
                      piece->range.first == 0);
        return STATUS_OK;
    }
    // Pieces may be claimed out of row order.
    stage->driver->rank += piece->rank - (uint64_t)(piece - shared->pieces.items);
    return read_split(stage, &shared->listed.items[piece->split], piece->range);
}

static Status read_piece(Stage *stage, const ScanPiece *piece) {
    Status status = read_unless_hopeless(stage, piece);
    stage->op->execution->context->work_done += (uint64_t)(piece->range.end - piece->range.first);
    return status;
}

static void release_streamed(Stage *stage) {
    scan_close_split(stage->op->state, &((ScanStage *)stage->state)->streamed);
}

static Status scan_produce(Stage *stage) {
    ScanState *shared = stage->op->state;
    ScanStage *local = stage->state;
    if (local->streamed.split) {
        Status status = read_split(stage, &local->streamed, ALL_ROWS);
        release_streamed(stage);
        return status;
    }
    ListedSplit *listed = &shared->listed.items[local->piece->split];
    if (!listed->split->prefetch) {
        return read_piece(stage, local->piece);
    }
    local->reading.split = listed->split;
    local->reading.rows = local->piece->range.end;
    Status status = read_piece(stage, local->piece);
    reading_end(&local->reading);
    local->reading.split = NULL;
    if (--listed->pieces_left == 0 && !read_ahead_retains(&shared->ahead, listed->prefetch)) {
        read_ahead_release(&shared->ahead, &listed->prefetch);
    }
    return status;
}

const OperatorClass scan_operator = {
    .shared_size = sizeof(ScanState),
    .create = scan_create,
    .destroy = scan_destroy,
    .producer_size = sizeof(ScanStage),
    .split_count = scan_split_count,
    .open_producer = scan_open,
    .claim = scan_claim,
    .produce = scan_produce,
    .close_producer = release_streamed,
};
