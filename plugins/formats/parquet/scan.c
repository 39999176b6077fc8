// Hands out row groups, and prunes each as a reader is opened on it.
#include "scan.h"

#include "prefetch.h"
#include "prune.h"
#include "statistics.h"

typedef enum {
    VERDICT_PENDING,
    VERDICT_READ,
    VERDICT_SKIP,
} Verdict;

typedef struct {
    Split base;
    const RowGroup *group;
    const ScanRequest *request;
    _Atomic Verdict verdict; // of dictionaries and bloom filters, kept for the group's other ranges

    // A large group is read in ranges. A reader that waits here for a later range need not decode
    // its dictionaries again, nor decompress a long page again from its start.
    pthread_mutex_t lock;
    GroupReader *idle;
    bool last_range_begun;
} GroupSplit;

typedef struct {
    Scan base;
    const ParquetFile *file;
    const ScanRequest *request;
    size_t next_group;
} FileScan;

static Status reach_verdict(GroupSplit *split, GroupReader *reader, Error *error) {
    if (split->verdict != VERDICT_PENDING ||
        !(split->request->skip_methods & (SKIP_BY_DICTIONARY | SKIP_BY_BLOOM_FILTER))) {
        return STATUS_OK;
    }
    SkipMethod method;
    TRY(prune_by_values(reader, split->request, &method, error));
    if (atomic_exchange(&split->verdict, method ? VERDICT_SKIP : VERDICT_READ) == VERDICT_PENDING &&
        method) {
        context_count(split->group->file->context,
                      method == SKIP_BY_DICTIONARY ? COUNTER_ROW_GROUPS_SKIPPED_BY_DICTIONARY
                                                   : COUNTER_ROW_GROUPS_SKIPPED_BY_BLOOM_FILTER,
                      1);
    }
    return STATUS_OK;
}

static Status prune(GroupSplit *split, GroupReader *reader, Error *error) {
    if (!split->request->filter || reader->wants_few_rows) {
        return STATUS_OK;
    }
    TRY(reach_verdict(split, reader, error));
    if (split->verdict == VERDICT_SKIP || !(split->request->skip_methods & SKIP_BY_PAGE_INDEX)) {
        return STATUS_OK;
    }
    return prune_by_pages(reader, split->request, error);
}

static void free_idle_readers(GroupSplit *split) {
    while (split->idle) {
        GroupReader *reader = split->idle;
        split->idle = reader->next_idle;
        group_reader_free(reader);
    }
}

// NULL if no idle reader has stopped before the range.
static GroupReader *take_idle_reader(GroupSplit *split, RowRange range) {
    pthread_mutex_lock(&split->lock);
    GroupReader **link = &split->idle;
    while (*link && (*link)->end > range.first) {
        link = &(*link)->next_idle;
    }
    GroupReader *reader = *link;
    if (reader) {
        *link = reader->next_idle;
    }
    if (range.end == split->group->rows) {
        split->last_range_begun = true;
        free_idle_readers(split);
    }
    pthread_mutex_unlock(&split->lock);
    return reader;
}

static void retire_reader(Reader *self) {
    GroupReader *reader = (GroupReader *)self;
    GroupSplit *split = reader->keeper;
    pthread_mutex_lock(&split->lock);
    bool is_useful = !split->last_range_begun && !reader->failed && !reader->wants_few_rows;
    if (is_useful) {
        reader->next_idle = split->idle;
        split->idle = reader;
    }
    pthread_mutex_unlock(&split->lock);
    if (!is_useful) {
        group_reader_free(reader);
    }
}

static Status read_split(Split *self, RowRange range, Reader **opened, Error *error) {
    GroupSplit *split = (GroupSplit *)self;
    range.end = MIN(range.end, split->group->rows);
    *opened = NULL;
    GroupReader *reader = take_idle_reader(split, range);
    Status status = STATUS_OK;
    if (reader) {
        status = group_reader_resume(reader, range);
    } else {
        TRY(group_reader_open(split->group, range, split->request->column_count, &reader));
        reader->keeper = split;
        reader->base.close = retire_reader;
    }
    status = status ? status : prune(split, reader, error);
    if (status || split->verdict == VERDICT_SKIP) {
        group_reader_free(reader);
    } else {
        *opened = &reader->base;
    }
    return status;
}

static Status prefetch_split(Split *self, Demand demand, Prefetch **prefetch, Error *error) {
    const GroupSplit *split = (const GroupSplit *)self;
    return row_group_prefetch(split->group, demand, split->request->filter, prefetch, error);
}

static void describe_split(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    row_group_describe(((const GroupSplit *)self)->group, column, known);
}

static void close_split(Split *self) {
    GroupSplit *split = (GroupSplit *)self;
    free_idle_readers(split);
    pthread_mutex_destroy(&split->lock);
    memory_free(self);
}

static Status next_split(Scan *self, Split **next, UNUSED Error *error) {
    FileScan *scan = (FileScan *)self;
    const ParquetFile *file = scan->file;
    while (scan->next_group < file->row_group_count && !file->row_groups[scan->next_group].rows) {
        scan->next_group++;
    }
    *next = NULL;
    if (scan->next_group == file->row_group_count) {
        return STATUS_OK;
    }
    const RowGroup *group = &file->row_groups[scan->next_group++];
    GroupSplit *split;
    TRY_ALLOC(split = memory_alloc(file->context->budget, sizeof *split));
    *split = (GroupSplit){.base = {.statistics = {.rows = group->rows, .describe = describe_split},
                                   .read = read_split,
                                   .prefetch = file->input->prefetch ? prefetch_split : NULL,
                                   .close = close_split},
                          .group = group,
                          .request = scan->request,
                          .lock = PTHREAD_MUTEX_INITIALIZER};
    *next = &split->base;
    return STATUS_OK;
}

static void close_scan(Scan *self) {
    memory_free(self);
}

Status scan_open(const ParquetFile *file, const ScanRequest *request, Scan **opened) {
    FileScan *scan;
    TRY_ALLOC(scan = memory_alloc(file->context->budget, sizeof *scan));
    *scan =
        (FileScan){.base = {.random_access = true, .next_split = next_split, .close = close_scan},
                   .file = file,
                   .request = request};
    *opened = &scan->base;
    return STATUS_OK;
}
