#include "tables/elasticsearch/scan.h"

#include "base/thread.h"
#include "tables/elasticsearch/pager.h"
#include "tables/elasticsearch/slices.h"

enum { QUEUED_PAGES = 2 };

typedef struct {
    Scan scan;
    Indices *indices;
    const Retrieval *retrieval;
    const atomic_bool *unwanted; // see ScanRequest
    Context *context;
    Arena arena;
    Layout layout;
    Line line;
    SliceList slices;
    LIST(pthread_t) threads;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t next_slice;
    size_t running;
    Hits *first; // the queue
    Hits *last;
    size_t queued;
    size_t in_use;    // pages that drivers hold
    bool is_awaited;  // a driver has found the queue empty
    int64_t expected; // or COUNT_UNKNOWN
    int64_t received;
    bool is_closing;
    Status status;
    Error error;
} IndexScan;

static Status check_quota(const IndexScan *scan, int64_t rows, Error *error) {
    int64_t most = scan->indices->max_rows;
    return most && rows > most
               ? FAIL(error, STATUS_BAD_QUERY,
                      "the query reads more than the %" PRId64 " rows that [max_rows] allows", most)
               : STATUS_OK;
}

// The functions of the next two parts that do not take the lock are called with it.

// ---- The readers

static int64_t rows_missing(const IndexScan *scan) {
    int64_t limit = scan->retrieval->limit;
    return limit == COUNT_UNKNOWN ? INT64_MAX : limit - scan->received;
}

static bool may_have_enough(const IndexScan *scan) {
    return scan->retrieval->rows_to_pass && scan->received >= scan->retrieval->rows_to_pass;
}

static bool is_over(const IndexScan *scan) {
    return scan->is_closing || scan->status || rows_missing(scan) <= 0 ||
           (scan->expected != COUNT_UNKNOWN && scan->received >= scan->expected);
}

// Waits until another page is wanted. Gives how many more rows would be enough, or 0.
static int64_t await_demand(IndexScan *scan) {
    pthread_mutex_lock(&scan->lock);
    while (!is_over(scan) && may_have_enough(scan) && !scan->is_awaited) {
        pthread_cond_wait(&scan->changed, &scan->lock);
    }
    int64_t enough = is_over(scan) ? 0 : rows_missing(scan);
    pthread_mutex_unlock(&scan->lock);
    return enough;
}

static Status enqueue(IndexScan *scan, Hits *hits, Error *error) {
    pthread_mutex_lock(&scan->lock);
    while (scan->queued >= QUEUED_PAGES && !scan->is_closing && !scan->status) {
        pthread_cond_wait(&scan->changed, &scan->lock);
    }
    *(scan->queued++ ? &scan->last->next : &scan->first) = hits;
    scan->last = hits;
    scan->received += hits->rows;
    scan->is_awaited = false;
    Status status = check_quota(scan, scan->received, error);
    scan->status = scan->status ? scan->status : status;
    if (status) {
        scan->error = *error;
    }
    pthread_cond_broadcast(&scan->changed);
    pthread_mutex_unlock(&scan->lock);
    return status;
}

static Status read_slice(IndexScan *scan, Pager *pager, Error *error) {
    for (int64_t enough; (enough = await_demand(scan));) {
        Hits *hits;
        TRY(pager_next(pager, enough, &hits, error));
        if (!hits->rows) {
            hits_free(hits);
            break;
        }
        TRY(enqueue(scan, hits, error));
    }
    return STATUS_OK;
}

static bool claim_slice(IndexScan *scan, Slice *slice) {
    pthread_mutex_lock(&scan->lock);
    bool is_claimed = !is_over(scan) && scan->next_slice < scan->slices.count;
    if (is_claimed) {
        *slice = scan->slices.items[scan->next_slice++];
    }
    pthread_mutex_unlock(&scan->lock);
    return is_claimed;
}

static Status read_slices(IndexScan *scan, Arena *arena, Error *error) {
    HitScanner *scanner;
    TRY_ALLOC(scanner = ARENA_NEW(arena, HitScanner));
    TRY(hit_scanner_init(scanner, &scan->layout, arena));
    for (Slice slice; claim_slice(scan, &slice);) {
        Arena own = {.budget = arena->budget};
        Pager pager;
        Status status = pager_start(&pager, &scan->line, scanner, scan->retrieval, slice, &own);
        status = status ? status : read_slice(scan, &pager, error);
        arena_free(&own);
        TRY(status);
    }
    return STATUS_OK;
}

static void *run_reader(void *state) {
    IndexScan *scan = state;
    Arena arena = {.budget = scan->context->budget};
    Error error = {0};
    Status status = read_slices(scan, &arena, &error);
    arena_free(&arena);
    pthread_mutex_lock(&scan->lock);
    if (status && !scan->status) {
        scan->status = status;
        scan->error = error;
    }
    scan->running--;
    pthread_cond_broadcast(&scan->changed);
    pthread_mutex_unlock(&scan->lock);
    return NULL;
}

// ---- The drivers

static void return_page(Split *split) {
    Hits *hits = (Hits *)split;
    IndexScan *scan = hits->owner;
    if (scan->expected != COUNT_UNKNOWN) {
        scan->context->work_done += (uint64_t)hits->rows;
    }
    hits_free(hits);
    pthread_mutex_lock(&scan->lock);
    scan->in_use--;
    pthread_cond_broadcast(&scan->changed);
    pthread_mutex_unlock(&scan->lock);
}

// Where the page in another driver's hands may end the query, this one waits for it, and is then
// sent back with an empty page to see whether it has. That saves a request.
static Status dequeue(IndexScan *scan, Hits **hits, Error *error) {
    bool has_waited = false;
    while (!scan->queued && scan->running && !scan->status) {
        TRY(context_check(scan->context));
        bool may_end = may_have_enough(scan) && scan->in_use;
        if ((has_waited && !may_end) || (scan->unwanted && *scan->unwanted)) {
            TRY_ALLOC(*hits = hits_new(&scan->layout));
            return STATUS_OK;
        }
        has_waited = may_end;
        scan->is_awaited = !may_end;
        pthread_cond_broadcast(&scan->changed);
        condition_wait_millis(&scan->changed, &scan->lock, TICK_MILLIS);
    }
    if (scan->status) {
        return FAIL(error, scan->status, "%s", scan->error.message);
    }
    if (scan->queued) {
        *hits = scan->first;
        scan->first = scan->first->next;
        scan->queued--;
        pthread_cond_broadcast(&scan->changed);
    }
    return STATUS_OK;
}

// A scan that may stop early is counted only if it does not.
static Status check_total(IndexScan *scan, Error *error) {
    int64_t expected = scan->expected;
    if (rows_missing(scan) <= 0) {
        return STATUS_OK;
    }
    if (expected == COUNT_UNKNOWN) {
        expected = 0;
        TRY(slice_count(scan->indices, &scan->indices->line, scan->slices.items[0],
                        scan->retrieval->query, &expected, error));
    }
    return scan->received == expected
               ? STATUS_OK
               : FAIL(error, STATUS_IO,
                      "the cluster sent %" PRId64 " documents, but counts %" PRId64
                      " at that point in time",
                      scan->received, expected);
}

static Status next_split(Scan *self, Split **split, Error *error) {
    IndexScan *scan = (IndexScan *)self;
    Hits *hits = NULL;
    *split = NULL;
    pthread_mutex_lock(&scan->lock);
    Status status = dequeue(scan, &hits, error);
    scan->in_use += hits != NULL;
    pthread_mutex_unlock(&scan->lock);
    TRY(status);
    if (!hits) {
        return check_total(scan, error);
    }
    hits->owner = scan;
    hits->split.close = return_page;
    *split = &hits->split;
    return STATUS_OK;
}

// ---- Opening and closing

static void close_scan(Scan *self) {
    IndexScan *scan = (IndexScan *)self;
    pthread_mutex_lock(&scan->lock);
    scan->is_closing = true;
    pthread_cond_broadcast(&scan->changed);
    pthread_mutex_unlock(&scan->lock);
    for (size_t i = 0; i < scan->threads.count; i++) {
        scan->line.context->cancelled = true;
        pthread_join(scan->threads.items[i], NULL);
    }
    for (Hits *next; scan->queued--; scan->first = next) {
        next = scan->first->next;
        hits_free(scan->first);
    }
    arena_free(&scan->arena);
    memory_free(scan);
}

static Status find_slices(IndexScan *scan, Error *error) {
    Indices *indices = scan->indices;
    const Retrieval *retrieval = scan->retrieval;
    if (indices->portions.count) {
        scan->slices = indices->portions;
        for (size_t i = 0; i < scan->slices.count; i++) {
            TRY(slice_count(indices, &indices->line, scan->slices.items[i], retrieval->query,
                            &scan->expected, error));
        }
    } else if (retrieval->sort || retrieval->rows_to_pass) {
        scan->expected = COUNT_UNKNOWN;
        return LIST_PUSH(&scan->arena, &scan->slices, slice_whole(indices));
    } else {
        TRY(slices_plan(indices, retrieval->query, &scan->arena, &scan->slices, &scan->expected,
                        error));
    }
    scan->context->work_total += (uint64_t)scan->expected;
    return retrieval->rows_to_pass ? STATUS_OK : check_quota(scan, scan->expected, error);
}

static Status start_readers(IndexScan *scan, Error *error) {
    size_t count = MIN(scan->slices.count, (size_t)scan->indices->max_slices);
    TRY_ALLOC(scan->threads.items = ARENA_ARRAY(&scan->arena, pthread_t, count));
    pthread_mutex_lock(&scan->lock);
    while (scan->threads.count < count &&
           !thread_spawn(&scan->threads.items[scan->threads.count], run_reader, scan)) {
        scan->running = ++scan->threads.count;
    }
    pthread_mutex_unlock(&scan->lock);
    return scan->threads.count || !count ? STATUS_OK
                                         : FAIL(error, STATUS_IO, "cannot start a thread");
}

static Status start_scan(IndexScan *scan, Error *error) {
    enum { ROWS_WORTH_A_PROBE = 2000 };
    Indices *indices = scan->indices;
    Snapshot *snapshot;
    if (!indices->mapping.shard_count) {
        return STATUS_OK;
    }
    TRY(indices_snapshot(indices, &snapshot, error));
    TRY(line_open_apart(&indices->cluster, &scan->arena, &scan->line, error));
    TRY(find_slices(scan, error));
    TRY(layout_choose(indices, scan->retrieval, scan->expected >= ROWS_WORTH_A_PROBE, &scan->arena,
                      &scan->layout, error));
    return start_readers(scan, error);
}

Status scan_open(Indices *indices, const Retrieval *retrieval, const atomic_bool *unwanted,
                 Scan **opened, Error *error) {
    Context *context = indices->cluster.context;
    IndexScan *scan;
    TRY_ALLOC(scan = memory_alloc(context->budget, sizeof *scan));
    *scan = (IndexScan){.scan = {.next_split = next_split, .close = close_scan},
                        .indices = indices,
                        .retrieval = retrieval,
                        .unwanted = unwanted,
                        .context = context,
                        .arena.budget = context->budget,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .changed = PTHREAD_COND_INITIALIZER};
    Status status = start_scan(scan, error);
    if (status) {
        close_scan(&scan->scan);
        return status;
    }
    *opened = &scan->scan;
    return STATUS_OK;
}
