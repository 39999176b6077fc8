#include "exec/scan_schedule.h"

#include <stdlib.h>

// A piece may have to decode its split's dictionaries again, so pieces are not small. Rows that
// must leave in order wait in memory, so there they are not large, unless few will pass.
enum { SMALLEST_PIECE = 128 << 10, LARGEST_ORDERED_PIECE = 256 << 10 };

static const Pipeline *pipeline_of(const Operator *scan) {
    const Pipeline *pipeline = scan->execution->plan->pipelines.items;
    while (pipeline->steps.items[0] != scan->step) {
        pipeline++;
    }
    return pipeline;
}

static bool has_step(const Pipeline *pipeline, StepKind kind) {
    for (size_t i = 0; i < pipeline->steps.count; i++) {
        if (pipeline->steps.items[i]->kind == kind) {
            return true;
        }
    }
    return false;
}

bool scan_may_stop_early(const Operator *scan) {
    return scan->step->scan.bounded_by || has_step(pipeline_of(scan), STEP_LIMIT);
}

static const SortKey *first_key(const ScanStep *step) {
    return &step->bounded_by->node->sort.keys.items[0];
}

static void find_best(const ScanStep *step, const Statistics *statistics, ScanPiece *piece) {
    const SortKey *key = first_key(step);
    ColumnStatistics known = statistics_describe(statistics, step->bound_field);
    bool nan_may_win = key->descending && key->column->type == TYPE_DOUBLE && known.nan_count != 0;
    bool null_may_win = key->nulls_first && known.null_count != 0;
    piece->has_best = known.has_bounds && !nan_may_win && !null_may_win;
    piece->best = key->descending ? known.max : known.min;
}

// Pieces of which nothing is known come first, as they must be read in any case.
static int compare_promise(const void *left, const void *right, void *sort_key) {
    const ScanPiece *a = left;
    const ScanPiece *b = right;
    const SortKey *key = sort_key;
    if (!a->has_best || !b->has_best) {
        return a->has_best != b->has_best ? a->has_best - b->has_best : COMPARE(a->rank, b->rank);
    }
    int order = value_compare(key->column->type, a->best, b->best);
    order = order ? order : COMPARE(a->rank, b->rank);
    return key->descending ? -order : order;
}

// Whether a condition asks for a few numbers out of a wide range, as of ids.
static bool is_selective(const ScanStep *step, const Statistics *statistics) {
    enum { RANGE_FOR_EACH = 1 << 16 };
    for (size_t i = 0; i < step->conditions.count; i++) {
        const Predicate *test = &step->conditions.items[i].predicate;
        if (test->kind != PREDICATE_IN || (test->type != TYPE_INTEGER && test->type != TYPE_LONG)) {
            continue;
        }
        ColumnStatistics known = statistics_describe(statistics, test->column);
        double range = test->type == TYPE_LONG ? (double)known.max.int64 - (double)known.min.int64
                                               : (double)known.max.int32 - known.min.int32;
        if (known.has_bounds && range / RANGE_FOR_EACH > (double)test->value_count) {
            return true;
        }
    }
    return false;
}

// How far to read to be sure of `limit` rows. Any row of a split may be a deleted one.
static int64_t rows_for_limit(const ListedSplit *splits, size_t count, int64_t limit) {
    int64_t rows = 0;
    for (size_t i = 0; i < count && limit > 0; i++) {
        const Statistics *statistics = &splits[i].split->statistics;
        int64_t taken = statistics->deleted_rows ? statistics->rows : MIN(statistics->rows, limit);
        rows += MIN(taken, INT64_MAX - rows);
        limit -= statistics_sure_rows(statistics);
    }
    return rows;
}

Status scan_schedule(Operator *scan, const ListedSplit *splits, size_t count,
                     ScanPieceList *pieces) {
    const ScanStep *step = &scan->step->scan;
    const Pipeline *pipeline = pipeline_of(scan);
    unsigned threads = scan->execution->context->threads;
    // A sample must not depend on how many threads there are.
    bool may_cut = threads > 1 && !has_step(pipeline, STEP_SAMPLE);

    int64_t rows_left = 0;
    for (size_t i = 0; i < count; i++) {
        rows_left += MIN(splits[i].split->statistics.rows, INT64_MAX / 2 - rows_left);
    }
    if (step->request.limit != COUNT_UNKNOWN) {
        rows_left = MIN(rows_left, rows_for_limit(splits, count, step->request.limit));
    }
    scan->execution->scanned_rows = (uint64_t)rows_left;
    for (size_t i = 0; i < count && rows_left > 0; i++) {
        // Pieces shrink toward the end, so that all threads finish together.
        int64_t rows = MIN(splits[i].split->statistics.rows, rows_left);
        bool many_wait = pipeline->ordered && (has_step(pipeline, STEP_LIMIT) ||
                                               !is_selective(step, &splits[i].split->statistics));
        int64_t most = many_wait ? LARGEST_ORDERED_PIECE : MAX(rows_left / threads, SMALLEST_PIECE);
        int64_t cuts = may_cut ? MIN((rows + most * 7 / 8) / most, MAX_THREADS) : 1;
        int64_t size = (int64_t)round_up((size_t)(rows / MAX(cuts, 1) + 1), PAGE_ROWS);
        ScanPiece piece = {.split = (uint32_t)i};
        if (step->bounded_by) {
            find_best(step, &splits[i].split->statistics, &piece);
        }
        for (int64_t first = 0; first < rows; first += size) {
            piece.range = (RowRange){first, MIN(first + size, rows)};
            piece.rank = pieces->count;
            TRY(LIST_PUSH(&scan->arena, pieces, piece));
        }
        rows_left -= rows;
    }
    if (step->bounded_by && pieces->count) {
        qsort_r(pieces->items, pieces->count, sizeof *pieces->items, compare_promise,
                (void *)first_key(step));
    }
    return STATUS_OK;
}

// Pieces without a bound are read in any case. Where the others' keys are mixed rather than sorted,
// each of the top rows may be in another split.
size_t scan_likely_pieces(const Operator *scan, const ListedSplit *splits,
                          const ScanPieceList *pieces) {
    const ScanStep *step = &scan->step->scan;
    size_t count = 0;
    while (step->bounded_by && count < pieces->count && !pieces->items[count].has_best) {
        count++;
    }
    if (!step->bounded_by || count == pieces->count) {
        return count;
    }
    const SortKey *key = first_key(step);
    ColumnStatistics first = statistics_describe(
        &splits[pieces->items[count++].split].split->statistics, step->bound_field);
    for (int64_t left = step->bounded_by->node->sort.count; count < pieces->count; count++) {
        const ScanPiece *piece = &pieces->items[count];
        int order =
            value_compare(key->column->type, piece->best, key->descending ? first.min : first.max);
        left -= piece->split != piece[-1].split;
        if (left <= 0 || (key->descending ? order <= 0 : order >= 0)) {
            break;
        }
    }
    return count;
}
