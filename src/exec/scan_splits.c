// Finds a scan's splits, judges them by their statistics, and hands them out to drivers.
#include "exec/scan_splits.h"

#include "exec/aggregate.h"
#include "exec/top.h"

enum { PREPARED_AT_ONCE = 1024 };

ListedSplit *scan_listed_splits(Operator *scan) {
    return ((ScanState *)scan->state)->listed.items;
}

// ---- Finding splits

// The next split that statistics do not rule out, or NULL.
static Status next_useful_split(Operator *op, Split **split, Error *error) {
    ScanState *shared = op->state;
    Context *context = op->execution->context;
    const ScanRequest *request = &op->step->scan.request;
    *split = NULL;
    while (!shared->exhausted && !*split) {
        Split *next;
        TRY(context_check(context));
        TRY(shared->scan->next_split(shared->scan, &next, error));
        if (!next) {
            shared->exhausted = true;
            break;
        }
        context_count(context, COUNTER_ROW_GROUPS_TOTAL, 1);
        Match match = MATCH_SOME;
        Status status = STATUS_OK;
        if (request->filter && request->skip_methods & SKIP_BY_STATISTICS) {
            status = predicate_judge(request->filter, &next->statistics, &match, error);
        }
        if (status || match == MATCH_NONE) {
            next->close(next);
            TRY(status);
            context_count(context, COUNTER_ROW_GROUPS_SKIPPED_BY_STATISTICS, 1);
        } else {
            *split = next;
        }
    }
    return STATUS_OK;
}

Status scan_create(Operator *op, Error *error) {
    ScanState *shared = op->state;
    Source *source = op->step->node->scan.source;
    ScanRequest *request;
    TRY_ALLOC(request = ARENA_NEW(&op->arena, ScanRequest));
    *request = op->step->scan.request;
    request->unwanted = &op->execution->stopping;
    TRY(source->scan(source, request, &shared->scan, error));
    TRY(read_ahead_init(&shared->ahead, op->execution->context, &op->step->scan.request,
                        source->schema.count, op->step->scan.row_id, &op->arena));
    if (op->step->scan.bounded_by) {
        shared->ahead.is_certain[op->step->scan.bound_field] = true;
    }
    if (!shared->scan->random_access) {
        op->execution->scanned_rows = UINT64_MAX;
        return STATUS_OK;
    }
    for (;;) {
        Split *split;
        TRY(next_useful_split(op, &split, error));
        if (!split) {
            TRY(scan_schedule(op, shared->listed.items, shared->listed.count, &shared->pieces));
            op->execution->context->work_total += op->execution->scanned_rows;
            return STATUS_OK;
        }
        if (LIST_PUSH(&op->arena, &shared->listed, (ListedSplit){.split = split})) {
            split->close(split);
            return STATUS_NO_MEMORY;
        }
    }
}

void scan_close_split(ScanState *shared, ListedSplit *listed) {
    read_ahead_release(&shared->ahead, &listed->prefetch);
    if (listed->split) {
        listed->split->close(listed->split);
        listed->split = NULL;
    }
}

void scan_destroy(Operator *op) {
    ScanState *shared = op->state;
    for (size_t i = shared->listed.count; i-- > 0;) {
        scan_close_split(shared, &shared->listed.items[i]);
    }
    for (size_t i = shared->queue_start; i < shared->queue.count; i++) {
        scan_close_split(shared, &shared->queue.items[i]);
    }
    if (shared->scan) {
        shared->scan->close(shared->scan);
    }
}

size_t scan_split_count(Operator *op) {
    ScanState *shared = op->state;
    return shared->scan->random_access ? shared->pieces.count : SIZE_MAX;
}

// ---- Splits that need no reading

static Status judge_conditions(Stage *stage, const Statistics *statistics, bool *all_hold) {
    ScanStage *local = stage->state;
    const ScanStep *step = &stage->op->step->scan;
    *all_hold = true;
    for (size_t i = 0; i < step->conditions.count; i++) {
        const ScanCondition *condition = &step->conditions.items[i];
        Match match = MATCH_SOME;
        if (step->trusts_full_matches && condition->equivalent) {
            TRY(predicate_judge(&condition->predicate, statistics, &match, stage->driver->error));
        }
        local->holds[i] = match == MATCH_ALL;
        *all_hold &= local->holds[i];
    }
    return STATUS_OK;
}

Status scan_statistics_answer(Stage *stage, const Statistics *statistics, bool *answer) {
    const Step *step = stage->op->step;
    TRY(judge_conditions(stage, statistics, answer));
    *answer = *answer && step->scan.answers &&
              aggregate_can_answer(stage->next, &step->node->scan, statistics);
    return STATUS_OK;
}

Status scan_cannot_reach_top(Stage *stage, const ScanPiece *piece, bool *hopeless) {
    const Step *top = stage->op->step->scan.bounded_by;
    const SortKey *key = &top->node->sort.keys.items[0];
    Value bound;
    bool known;
    TRY(top_bound(&stage->op->execution->operators[top->id], &stage->driver->page_arena, &bound,
                  &known));
    int order = known ? value_compare(key->column->type, piece->best, bound) : 0;
    *hopeless = key->descending ? order < 0 : order > 0;
    return STATUS_OK;
}

// ---- Claiming a split, and fetching remote ones ahead

// Where the query may stop early, the lead starts short and grows with each claim.
static bool may_lead_by(const Operator *op, size_t splits) {
    const ScanState *shared = op->state;
    return read_ahead_has_room(&shared->ahead) &&
           (splits < shared->claims * 2 || shared->next_to_prefetch < shared->likely_pieces ||
            !scan_may_stop_early(op));
}

static Status will_be_read(Stage *stage, const ScanPiece *piece, bool *will) {
    const Split *split = ((ScanState *)stage->op->state)->listed.items[piece->split].split;
    bool is_needless = false;
    TRY(piece->has_best ? scan_cannot_reach_top(stage, piece, &is_needless) : STATUS_OK);
    TRY(is_needless ? STATUS_OK : scan_statistics_answer(stage, &split->statistics, &is_needless));
    *will = !is_needless;
    return STATUS_OK;
}

static Status prepare_from(Stage *stage, size_t first) {
    ScanState *shared = stage->op->state;
    const ScanPiece *pieces = shared->pieces.items;
    Split *splits[PREPARED_AT_ONCE];
    size_t count = 0, next = first;
    size_t most = scan_may_stop_early(stage->op) ? shared->claims * 8 : PREPARED_AT_ONCE;
    for (; next < shared->pieces.count && count < MIN(most, PREPARED_AT_ONCE); next++) {
        Split *split = shared->listed.items[pieces[next].split].split;
        bool is_wanted = false;
        if (split->prepare && (!next || pieces[next - 1].split != pieces[next].split)) {
            TRY(will_be_read(stage, &pieces[next], &is_wanted));
        }
        splits[count] = split;
        count += is_wanted;
    }
    shared->next_to_prepare = next;
    return read_ahead_prepare(stage->op->execution->context, splits, count, stage->driver->error);
}

// A split's pieces are neighbours, and share one prefetch.
static Status prefetch_next_split(Stage *stage) {
    ScanState *shared = stage->op->state;
    const ScanPiece *first = &shared->pieces.items[shared->next_to_prefetch];
    ListedSplit *listed = &shared->listed.items[first->split];
    int64_t rows = 0;
    for (const ScanPiece *piece = first;
         shared->next_to_prefetch < shared->pieces.count && piece->split == first->split; piece++) {
        rows = MAX(rows, piece->range.end);
        listed->pieces_left++;
        shared->next_to_prefetch++;
    }
    if (!listed->split->prefetch) {
        return STATUS_OK;
    }
    size_t position = (size_t)(first - shared->pieces.items);
    if (listed->split->prepare && position >= shared->next_to_prepare) {
        TRY(prepare_from(stage, position));
    }
    if (!position) {
        read_ahead_survey(&shared->ahead, &listed->split->statistics);
        shared->likely_pieces =
            scan_likely_pieces(stage->op, shared->listed.items, &shared->pieces);
    }
    bool is_wanted;
    TRY(will_be_read(stage, first, &is_wanted));
    // A first guess is held until now, so that its bytes are not fetched again.
    Prefetch *guess = listed->prefetch;
    listed->prefetch = NULL;
    Status status = is_wanted
                        ? read_ahead_start(&shared->ahead, listed->split, (Demand){.rows = rows},
                                           &listed->prefetch, stage->driver->error)
                        : STATUS_OK;
    read_ahead_release(&shared->ahead, &guess);
    return status;
}

// Once a reading has shown which columns are loaded, the splits that nobody has begun get them too.
static void correct_first_guess(ScanState *shared) {
    if (shared->is_guess_corrected || !shared->ahead.readings) {
        return;
    }
    shared->is_guess_corrected = true;
    const ScanPiece *pieces = shared->pieces.items;
    size_t first = shared->next_piece;
    while (first < shared->next_to_prefetch && pieces[first].split == pieces[first - 1].split) {
        first++;
    }
    for (size_t i = first; i < shared->next_to_prefetch; i++) {
        shared->listed.items[pieces[i].split].pieces_left--;
    }
    shared->next_to_prefetch = first;
}

static Status claim_piece(Stage *stage, bool *claimed) {
    ScanState *shared = stage->op->state;
    ScanStage *local = stage->state;
    correct_first_guess(shared);
    *claimed = shared->next_piece < shared->pieces.count;
    local->piece = *claimed ? &shared->pieces.items[shared->next_piece++] : NULL;
    while (shared->next_to_prefetch < shared->pieces.count &&
           (shared->next_to_prefetch < shared->next_piece ||
            may_lead_by(stage->op, shared->next_to_prefetch - shared->next_piece))) {
        TRY(prefetch_next_split(stage));
    }
    return STATUS_OK;
}

static Status queue_split(Operator *op, Error *error) {
    ScanState *shared = op->state;
    Split *split;
    TRY(next_useful_split(op, &split, error));
    if (split && LIST_PUSH(&op->arena, &shared->queue, (ListedSplit){.split = split})) {
        split->close(split);
        return STATUS_NO_MEMORY;
    }
    return split && split->prefetch
               ? read_ahead_start(&shared->ahead, split, (Demand){.rows = INT64_MAX},
                                  &shared->queue.items[shared->queue.count - 1].prefetch, error)
               : STATUS_OK;
}

// Only remote splits wait in the queue: others may hold a whole block of text.
static Status claim_streamed(Stage *stage, bool *claimed) {
    ScanState *shared = stage->op->state;
    ScanStage *local = stage->state;
    if (shared->queue_start == shared->queue.count) {
        shared->queue_start = shared->queue.count = 0;
        TRY(queue_split(stage->op, stage->driver->error));
    }
    while (!shared->exhausted && shared->queue.items[shared->queue.count - 1].prefetch &&
           may_lead_by(stage->op, shared->queue.count - shared->queue_start)) {
        TRY(queue_split(stage->op, stage->driver->error));
    }
    *claimed = shared->queue_start < shared->queue.count;
    if (*claimed) {
        local->streamed = shared->queue.items[shared->queue_start++];
    }
    return STATUS_OK;
}

Status scan_claim(Stage *stage, bool *claimed) {
    ScanState *shared = stage->op->state;
    shared->claims++;
    return (shared->scan->random_access ? claim_piece : claim_streamed)(stage, claimed);
}
