// Hands out stripes with their statistics, and prunes each one's row groups when it is first read.
#include "scan.h"

#include <stdlib.h>

#include "prune.h"
#include "reader.h"
#include "statistics.h"

typedef struct {
    Scan base;
    const OrcFile *file;
    const ScanRequest *request;
    size_t next_stripe;
    const StoredList *metadata; // NULL where the file's own statistics serve every stripe
    Arena metadata_arena;
} FileScan;

// A stripe; or, to judge it at once, the whole file.
typedef struct {
    Split base;
    const FileScan *scan;
    size_t stripe;
    pthread_mutex_t lock;
    bool is_pruned;
    bool *skipped_groups;
    char *bounds;             // the bytes of strings in `known`
    ColumnStatistics known[]; // of the request's columns
} StripeSplit;

// ---- Statistics

static void describe(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    const StripeSplit *split = (const StripeSplit *)self;
    const ScanRequest *request = split->scan->request;
    const uint32_t *found = request->column_count
                                ? bsearch(&column, request->columns, request->column_count,
                                          sizeof column, compare_uint32_at)
                                : NULL;
    if (found) {
        *known = split->known[found - request->columns];
    }
}

static int64_t rows_in_file(const OrcFile *file) {
    return file->footer->has_rows ? (int64_t)file->footer->rows : COUNT_UNKNOWN;
}

// What the file's statistics say of some of its rows.
static Status inherit(const OrcFile *file, uint32_t column, int64_t rows, Arena *arena,
                      ColumnStatistics *known, Error *error) {
    int64_t total = rows_in_file(file);
    Str stored = total == COUNT_UNKNOWN
                     ? STR_EMPTY
                     : statistics_of_file(file, file->layout.columns.items[column]);
    TRY(statistics_interpret(file, column, stored, total, arena, known, error));
    if (rows != total && known->null_count > 0) {
        known->null_count = known->null_count == total ? rows : COUNT_UNKNOWN;
    }
    known->exact &= rows == total;
    return STATUS_OK;
}

// Splits are held by the thousand, so each keeps just the bytes that it needs.
static Status keep_bounds(StripeSplit *split, Arena *arena) {
    const FileScan *scan = split->scan;
    LIST(Str *) bounds = {0};
    size_t size = 0;
    for (size_t i = 0; i < scan->request->column_count; i++) {
        ColumnStatistics *known = &split->known[i];
        Type type = scan->file->layout.schema.items[scan->request->columns[i]].type;
        if (known->has_bounds && type == TYPE_KEYWORD) {
            TRY(LIST_PUSH(arena, &bounds, &known->min.str));
            TRY(LIST_PUSH(arena, &bounds, &known->max.str));
            size += known->min.str.length + known->max.str.length;
        }
    }
    char *next;
    TRY_ALLOC(next = split->bounds = memory_alloc(arena->budget, size));
    for (size_t i = 0; i < bounds.count; i++) {
        Str *bound = bounds.items[i];
        bound->data = memcpy(next, bound->data, bound->length);
        next += bound->length;
    }
    return STATUS_OK;
}

static Status gather_statistics(StripeSplit *split, Arena *arena, Error *error) {
    const FileScan *scan = split->scan;
    const OrcFile *file = scan->file;
    int64_t rows = split->base.statistics.rows;
    const StoredList *own = NULL;
    if (scan->metadata) {
        TRY(message_unpack(MESSAGE(list, "a stripe's statistics entry"),
                           proto_str(scan->metadata->items[split->stripe]), arena, &own, error));
    }
    for (size_t i = 0; i < scan->request->column_count; i++) {
        uint32_t column = scan->request->columns[i];
        uint32_t id = file->layout.columns.items[column]->id;
        TRY(own && id < own->n_items ? statistics_interpret(file, column, proto_str(own->items[id]),
                                                            rows, arena, &split->known[i], error)
                                     : inherit(file, column, rows, arena, &split->known[i], error));
    }
    return keep_bounds(split, arena);
}

// ---- Splits

// The first of a split's readers prunes for them all.
static Status prune_once(StripeSplit *split, Stripe *stripe, Error *error) {
    const ScanRequest *request = split->scan->request;
    if (!request->filter ||
        !(request->skip_methods & (SKIP_BY_PAGE_INDEX | SKIP_BY_BLOOM_FILTER))) {
        return STATUS_OK;
    }
    Status status = STATUS_OK;
    pthread_mutex_lock(&split->lock);
    if (!split->is_pruned) {
        split->is_pruned = true;
        status = prune_groups(stripe, request, &split->skipped_groups, error);
    }
    pthread_mutex_unlock(&split->lock);
    return status;
}

static Status read_split(Split *self, RowRange range, Reader **opened, Error *error) {
    StripeSplit *split = (StripeSplit *)self;
    StripeReader *reader;
    TRY(reader_open(split->scan->file, split->stripe, range, &reader, error));
    Status status = prune_once(split, &reader->stripe, error);
    if (status) {
        reader->base.close(&reader->base);
        return status;
    }
    reader->skipped_groups = split->skipped_groups;
    *opened = &reader->base;
    return STATUS_OK;
}

// The store keeps the short reads that this takes.
static Status prepare_split(Split *self, Error *error) {
    StripeSplit *split = (StripeSplit *)self;
    Stripe stripe;
    Status status = stripe_open(&stripe, split->scan->file, split->stripe, error);
    status = status ? status : prune_once(split, &stripe, error);
    stripe_close(&stripe);
    return status;
}

// It holds a stream's first chunk, and all of most indexes and dictionaries.
enum { STREAM_HEAD_SIZE = 320 << 10 };

// For a few of the rows, the streams' own steps fetch less.
static bool wants_most_rows(const StripeSplit *split, const Stripe *stripe, Demand demand) {
    int64_t rows = stripe->rows;
    for (size_t i = 0; split->skipped_groups && i < stripe->group_count; i++) {
        rows -= split->skipped_groups[i] * stripe->group_rows;
    }
    return MIN(rows, demand.rows) > stripe->rows / 4;
}

static Status prefetch_split(Split *self, Demand demand, Prefetch **prefetch, Error *error) {
    StripeSplit *split = (StripeSplit *)self;
    Stripe stripe;
    Status status = stripe_open(&stripe, split->scan->file, split->stripe, error);
    status = status ? status : prune_once(split, &stripe, error);
    bool wants_most = !status && wants_most_rows(split, &stripe, demand);
    if (wants_most || (!status && !split->skipped_groups)) {
        int64_t most = wants_most ? INT64_MAX : STREAM_HEAD_SIZE;
        status = stripe_prefetch(&stripe, demand, most, prefetch, error);
    }
    stripe_close(&stripe);
    return status;
}

static void close_split(Split *self) {
    StripeSplit *split = (StripeSplit *)self;
    pthread_mutex_destroy(&split->lock);
    memory_free(split->skipped_groups);
    memory_free(split->bounds);
    memory_free(split);
}

static Status open_split(const FileScan *scan, size_t stripe, int64_t rows, Split **opened,
                         Error *error) {
    Arena arena = {.budget = scan->file->context->budget};
    StripeSplit *split;
    TRY_ALLOC(split = memory_alloc(arena.budget, sizeof *split + scan->request->column_count *
                                                                     sizeof *split->known));
    *split = (StripeSplit){.base = {.statistics = {.rows = rows, .describe = describe},
                                    .read = read_split,
                                    .prepare = scan->file->input->prefetch ? prepare_split : NULL,
                                    .prefetch = scan->file->input->prefetch ? prefetch_split : NULL,
                                    .close = close_split},
                           .scan = scan,
                           .stripe = stripe,
                           .lock = PTHREAD_MUTEX_INITIALIZER};
    Status status = gather_statistics(split, &arena, error);
    arena_free(&arena);
    if (status) {
        close_split(&split->base);
        return status;
    }
    *opened = &split->base;
    return STATUS_OK;
}

// ---- The scan

static Status next_split(Scan *self, Split **split, Error *error) {
    FileScan *scan = (FileScan *)self;
    const StoredFooter *footer = scan->file->footer;
    while (scan->next_stripe < footer->n_stripes) {
        size_t stripe = scan->next_stripe++;
        if (footer->stripes[stripe]->rows) {
            return open_split(scan, stripe, (int64_t)footer->stripes[stripe]->rows, split, error);
        }
    }
    scan->metadata = NULL;
    arena_free(&scan->metadata_arena);
    *split = NULL;
    return STATUS_OK;
}

static Status judge_file(const FileScan *scan, Match *match, Error *error) {
    const ScanRequest *request = scan->request;
    *match = MATCH_SOME;
    if (!request->filter || !(request->skip_methods & SKIP_BY_STATISTICS)) {
        return STATUS_OK;
    }
    Split *whole;
    TRY(open_split(scan, 0, rows_in_file(scan->file), &whole, error));
    Status status = predicate_judge(request->filter, &whole->statistics, match, error);
    close_split(whole);
    return status;
}

// The statistics of the stripes are left unread where the file's own rule all of them out.
static Status read_metadata(FileScan *scan, Error *error) {
    const OrcFile *file = scan->file;
    if (file->footer->n_stripes < 2 || scan->request->column_count == 0) {
        return STATUS_OK;
    }
    Match match;
    TRY(judge_file(scan, &match, error));
    if (match == MATCH_NONE) {
        return STATUS_OK;
    }
    ChunkSource source = file_chunk_source(file);
    const StoredList *metadata;
    Status status = message_read(MESSAGE(list, "the statistics section"), &source, file->metadata,
                                 &scan->metadata_arena, &metadata, error);
    chunk_source_close(&source);
    TRY(status);
    scan->metadata = metadata->n_items == file->footer->n_stripes ? metadata : NULL;
    return STATUS_OK;
}

static void close_scan(Scan *self) {
    arena_free(&((FileScan *)self)->metadata_arena);
    memory_free(self);
}

Status scan_open(const OrcFile *file, const ScanRequest *request, Scan **opened, Error *error) {
    FileScan *scan;
    TRY_ALLOC(scan = memory_alloc(file->context->budget, sizeof *scan));
    *scan =
        (FileScan){.base = {.random_access = true, .next_split = next_split, .close = close_scan},
                   .file = file,
                   .request = request,
                   .metadata_arena.budget = file->context->budget};
    Status status = read_metadata(scan, error);
    if (status) {
        close_scan(&scan->base);
        return status;
    }
    *opened = &scan->base;
    return STATUS_OK;
}
