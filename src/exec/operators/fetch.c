// Late materialization: reads again, in row order, just the rows whose ids a top-N kept.
#include <stdlib.h>

#include "exec/scan.h"
#include "exec/top.h"

typedef struct {
    int64_t *ids; // ascending
    size_t count;
    size_t next;

    // For remote splits; by the position of a split's first id.
    ReadAhead ahead;
    Prefetch **prefetches;
    int64_t *rows; // of each id, within its split
    size_t next_to_prefetch;
} Fetch;

// The ids in hand, all of one split.
typedef struct {
    const int64_t *ids;
    const int64_t *end;
} FetchStage;

static int64_t split_of(int64_t id) {
    return id >> ROW_ID_BITS;
}

static int64_t row_of(int64_t id) {
    return id & (((int64_t)1 << ROW_ID_BITS) - 1);
}

static int compare_ids(const void *a, const void *b) {
    return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

static Status fetch_create(Operator *op, Error *error) {
    Fetch *shared = op->state;
    FetchStep step = op->step->fetch;
    const Vector *ids;
    TRY(top_column(&op->execution->operators[step.top->id], step.scan->scan.row_id, &op->arena,
                   &ids, error));
    shared->count = ids->rows;
    TRY_ALLOC(shared->ids = ARENA_ARRAY(&op->arena, int64_t, ids->rows));
    for (uint32_t row = 0; row < ids->rows; row++) {
        shared->ids[row] = cell_value(vector_cell(ids, row), 0).int64;
    }
    qsort(shared->ids, shared->count, sizeof *shared->ids, compare_ids);
    TRY_ALLOC(shared->rows = ARENA_ARRAY(&op->arena, int64_t, shared->count));
    for (size_t i = 0; i < shared->count; i++) {
        shared->rows[i] = row_of(shared->ids[i]);
    }
    TRY_ALLOC(shared->prefetches = ARENA_ZEROED(&op->arena, Prefetch *, shared->count));
    return read_ahead_init(&shared->ahead, op->execution->context, &step.scan->scan.request,
                           step.scan->node->scan.source->schema.count, false, &op->arena);
}

static void fetch_destroy(Operator *op) {
    Fetch *shared = op->state;
    for (size_t i = 0; i < shared->next_to_prefetch; i++) {
        read_ahead_release(&shared->ahead, &shared->prefetches[i]);
    }
}

static Split *split_with(const Operator *op, int64_t id) {
    Operator *scan = &op->execution->operators[op->step->fetch.scan->id];
    return scan_listed_splits(scan)[split_of(id)].split;
}

// The position after the last id of the same split.
static size_t end_of_split(const Fetch *shared, size_t first) {
    size_t end = first;
    while (end < shared->count && split_of(shared->ids[end]) == split_of(shared->ids[first])) {
        end++;
    }
    return end;
}

static size_t fetch_split_count(Operator *op) {
    const Fetch *shared = op->state;
    size_t splits = shared->count > 0;
    for (size_t i = 1; i < shared->count; i++) {
        splits += split_of(shared->ids[i]) != split_of(shared->ids[i - 1]);
    }
    return splits;
}

static Status fetch_claim(Stage *stage, bool *claimed) {
    Fetch *shared = stage->op->state;
    FetchStage *local = stage->state;
    local->ids = shared->ids + shared->next;
    shared->next = end_of_split(shared, shared->next);
    local->end = shared->ids + shared->next;
    *claimed = local->ids < local->end;
    while (shared->next_to_prefetch < shared->count &&
           (shared->next_to_prefetch < shared->next || read_ahead_has_room(&shared->ahead))) {
        size_t first = shared->next_to_prefetch;
        shared->next_to_prefetch = end_of_split(shared, first);
        int64_t last_id = shared->ids[shared->next_to_prefetch - 1];
        Split *split = split_with(stage->op, last_id);
        if (split->prefetch) {
            Demand demand = {.rows = row_of(last_id) + 1,
                             .picks = &shared->rows[first],
                             .pick_count = shared->next_to_prefetch - first};
            TRY(read_ahead_start(&shared->ahead, split, demand, &shared->prefetches[first],
                                 stage->driver->error));
        }
    }
    return STATUS_OK;
}

static Status fetch_rows(Stage *stage, Reader *reader) {
    FetchStage *local = stage->state;
    Error *error = stage->driver->error;
    PageSource source = {stage, &stage->op->step->node->scan, reader, NULL};
    while (local->ids < local->end) {
        Batch batch;
        TRY(reader->next(reader, &batch, error));
        if (batch.rows == 0 || row_of(*local->ids) < batch.first_row) {
            return FAIL(
                error, STATUS_BAD_DATA,
                "[%.*s] contradicts its own index: a row that was read before is now ruled out",
                STR_ARGS(source.node->label));
        }
        uint32_t rows[PAGE_ROWS];
        Selection wanted = {rows, 0};
        while (local->ids < local->end && row_of(*local->ids) < batch.first_row + batch.rows) {
            rows[wanted.count++] = (uint32_t)(row_of(*local->ids++) - batch.first_row);
        }
        if (wanted.count) {
            Page page;
            TRY(page_source_start(&source, batch, &page));
            TRY(page_narrow(&page, wanted));
            TRY(stage_emit(stage, &page));
        }
    }
    return STATUS_OK;
}

static Status fetch_produce(Stage *stage) {
    FetchStage *local = stage->state;
    Fetch *shared = stage->op->state;
    Prefetch **prefetch = &shared->prefetches[local->ids - shared->ids];
    Split *split = split_with(stage->op, *local->ids);
    RowRange range = {row_of(*local->ids), row_of(local->end[-1]) + 1};
    Reader *reader;
    TRY(split->read(split, range, &reader, stage->driver->error));
    if (!reader) {
        return FAIL(stage->driver->error, STATUS_IO, "[%.*s] changed while it was being read",
                    STR_ARGS(stage->op->step->node->scan.label));
    }
    Status status = fetch_rows(stage, reader);
    reader->close(reader);
    read_ahead_release(&shared->ahead, prefetch);
    return status;
}

const OperatorClass fetch_operator = {
    .shared_size = sizeof(Fetch),
    .create = fetch_create,
    .destroy = fetch_destroy,
    .producer_size = sizeof(FetchStage),
    .split_count = fetch_split_count,
    .claim = fetch_claim,
    .produce = fetch_produce,
};
