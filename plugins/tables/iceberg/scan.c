#include "scan.h"

#include "data_file.h"

// Up to here, one request for all of a file beats one for its footer and more for its columns.
enum { SMALL_FILE_SIZE = 1 << 20 };

typedef struct {
    Scan scan;
    Arena arena;
    const Table *table;
    const ScanRequest *request;
    Plan plan;
    Columns columns; // the table's, then dropped ones that deletes compare
    Projection projection;
    EqualityDeletes equality;
    bool is_remote;

    DataFile *files;    // one for each of the plan's
    size_t ready_count; // of them, with their deletes loaded
    size_t next_file;
    size_t next_group;
} TableScan;

typedef struct {
    Split split;
    const TableScan *scan;
    DataFile *file;
    const RowGroup *group; // NULL for the whole file
} FileSplit;

// ---- Splits

// What is left to say when any of the rows may be gone.
static void allow_for_deletes(Type type, ColumnStatistics *known) {
    known->null_count = known->null_count ? COUNT_UNKNOWN : 0;
    known->nan_count = known->nan_count ? COUNT_UNKNOWN : 0;
    known->exact = known->exact && known->null_count == 0 &&
                   (type != TYPE_DOUBLE || known->nan_count == 0) &&
                   value_compare(type, known->min, known->max) == 0;
}

static void split_describe(const Statistics *self, uint32_t column, ColumnStatistics *known) {
    const FileSplit *split = (const FileSplit *)self;
    int32_t slot = split->scan->plan.slots[column];
    if (slot < 0) {
        return;
    }
    *known = split->group ? statistics_describe(&split->group->split->statistics, column)
                          : split->file->planned->known[slot];
    if (self->deleted_rows) {
        allow_for_deletes(split->scan->columns.schema.items[column].type, known);
    }
}

static Status split_read(Split *self, RowRange range, Reader **reader, Error *error) {
    FileSplit *split = (FileSplit *)self;
    int64_t first = split->group ? split->group->first_row : 0;
    RowRange in_file = {first + range.first, first + MIN(range.end, self->statistics.rows)};
    return data_file_read(split->file, in_file, first, reader, error);
}

static Status split_prefetch(Split *self, Demand demand, Prefetch **prefetch, Error *error) {
    FileSplit *split = (FileSplit *)self;
    if (!split->group) {
        return data_file_prefetch(split->file, prefetch, error);
    }
    if (split->file->key_sets.count) {
        demand.columns = split->scan->projection.request.columns;
        demand.column_count = split->scan->projection.request.column_count;
    }
    return split->group->split->prefetch(split->group->split, demand, prefetch, error);
}

static Status split_locate(const Split *self, Arena *arena, ObjectInfo *file) {
    const FileSplit *split = (const FileSplit *)self;
    const Entry *entry = &split->file->planned->entry;
    *file = (ObjectInfo){.size = entry->size, .modified = COUNT_UNKNOWN};
    return storage_name(&split->scan->table->storage, entry->path, arena, &file->location);
}

static void split_close(Split *self) {
    memory_free(self);
}

static bool is_small(const DataFile *file) {
    return file->planned->entry.size > 0 && file->planned->entry.size <= SMALL_FILE_SIZE;
}

static Status make_split(const TableScan *scan, DataFile *file, const RowGroup *group,
                         Split **made) {
    int64_t first = group ? group->first_row : 0;
    int64_t rows = group ? group->split->statistics.rows : file->planned->entry.rows;
    size_t deleted;
    positions_within(&file->deleted, (RowRange){first, first + rows}, &deleted);
    bool prefetches = group ? group->split->prefetch != NULL
                            : scan->is_remote && file->needs_opening && is_small(file);
    FileSplit *split;
    TRY_ALLOC(split = memory_alloc(scan->arena.budget, sizeof *split));
    *split = (FileSplit){
        .split = {.statistics = {.rows = rows,
                                 .deleted_rows =
                                     file->key_sets.count ? COUNT_UNKNOWN : (int64_t)deleted,
                                 .describe = split_describe},
                  .read = split_read,
                  .prefetch = prefetches ? split_prefetch : NULL,
                  .locate = split_locate,
                  .close = split_close},
        .scan = scan,
        .file = file,
        .group = group};
    *made = &split->split;
    return STATUS_OK;
}

// ---- Getting files ready

static bool manifest_says_all(const TableScan *scan, const DataFile *file) {
    for (size_t i = 0; i < scan->request->column_count; i++) {
        const ColumnStatistics *known = &file->planned->known[i];
        Type type = scan->columns.schema.items[scan->request->columns[i]].type;
        if (!known->exact || known->null_count || value_compare(type, known->min, known->max)) {
            return false;
        }
    }
    return !file->key_sets.count;
}

static Status open_for_good(void *files, size_t index, Error *error) {
    return data_file_hold(((DataFile **)files)[index], error);
}

static Status make_ready(TableScan *scan, size_t count, Error *error) {
    const Table *table = scan->table;
    Arena *arena = &scan->arena;
    DeletedRows **targets;
    LIST(DataFile *) large = {0};
    TRY_ALLOC(targets = ARENA_ARRAY(arena, DeletedRows *, count));
    for (size_t i = 0; i < count; i++) {
        const PlannedFile *planned = scan->plan.data.items[scan->ready_count];
        DataFile *file = &scan->files[scan->ready_count++];
        *file = (DataFile){.projection = &scan->projection,
                           .planned = planned,
                           .deleted = {.file = planned, .rows.budget = arena->budget},
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .rows_left = planned->entry.rows,
                           .arena.budget = arena->budget};
        targets[i] = &file->deleted;
        TRY(equality_find(&scan->equality, planned, arena, &file->key_sets));
        file->needs_opening = scan->request->column_count || file->key_sets.count;
        if (!is_small(file) && !manifest_says_all(scan, file)) {
            TRY(LIST_PUSH(arena, &large, file));
        }
    }
    Str some_path = targets[0]->file->entry.path;
    TRY(storage_is_remote(&table->storage, some_path, &scan->is_remote, error));
    TRY(positions_load(table, &scan->plan.position_deletes, targets, count, error));
    TRY(equality_load(&scan->equality, arena, error));
    return storage_for_each(&table->storage, some_path, large.count, open_for_good,
                            (void *)large.items, error);
}

static Status scan_next_split(Scan *self, Split **split, Error *error) {
    TableScan *scan = (TableScan *)self;
    size_t left = scan->plan.data.count - scan->next_file;
    *split = NULL;
    if (!left) {
        return STATUS_OK;
    }
    if (scan->next_file == scan->ready_count) {
        // The first few files may hold all the rows that are wanted.
        bool is_limited = scan->request->limit != COUNT_UNKNOWN && !scan->request->filter;
        TRY(make_ready(scan, is_limited ? MIN(left, 1 + scan->ready_count * 8) : left, error));
    }
    DataFile *file = &scan->files[scan->next_file];
    const RowGroup *group = file->groups.count ? &file->groups.items[scan->next_group++] : NULL;
    if (scan->next_group == file->groups.count) {
        scan->next_file++;
        scan->next_group = 0;
    }
    return make_split(scan, file, group, split);
}

// ---- The scan

static void scan_close(Scan *self) {
    TableScan *scan = (TableScan *)self;
    for (size_t i = 0; i < scan->ready_count; i++) {
        arena_free(&scan->files[i].arena);
        buffer_free(&scan->files[i].deleted.rows);
    }
    arena_free(&scan->arena);
    memory_free(scan);
}

static Status refuse_unsupported_types(const TableScan *scan, Error *error) {
    for (size_t i = 0; i < scan->request->column_count; i++) {
        uint32_t column = scan->request->columns[i];
        const StoredType *type = &scan->columns.details.items[column].stored;
        if (type->kind == KIND_UNSUPPORTED) {
            return FAIL(error, STATUS_BAD_DATA,
                        "column [%.*s] has the type [%.*s], which is not supported; DROP it",
                        STR_ARGS(scan->columns.schema.items[column].name), STR_ARGS(type->name));
        }
    }
    return STATUS_OK;
}

// Files give the query's columns and the keys of deletes. They are never skipped whole by the view,
// since the manifest's count of their rows is checked.
static Status choose_columns(TableScan *scan) {
    const ScanRequest *request = scan->request;
    size_t total = scan->columns.schema.count, count = 0;
    bool *wanted;
    uint32_t *columns;
    TRY_ALLOC(wanted = ARENA_ZEROED(&scan->arena, bool, total));
    TRY_ALLOC(columns = ARENA_ARRAY(&scan->arena, uint32_t, total));
    equality_want_columns(&scan->equality, wanted);
    for (size_t i = 0; i < request->column_count; i++) {
        wanted[request->columns[i]] = true;
    }
    for (uint32_t column = 0; column < total; column++) {
        if (wanted[column]) {
            columns[count++] = column;
        }
    }
    scan->projection = projection_of(scan->table, &scan->columns, columns, count);
    scan->projection.request.filter = request->filter;
    scan->projection.request.skip_methods = request->skip_methods & ~(unsigned)SKIP_BY_PARTITION;
    return STATUS_OK;
}

static Status start(TableScan *scan, Error *error) {
    Arena *arena = &scan->arena;
    TRY(columns_copy(&scan->table->columns, arena, &scan->columns));
    TRY(refuse_unsupported_types(scan, error));
    TRY(plan_scan(scan->table, scan->request, arena, &scan->plan, error));
    scan->equality = (EqualityDeletes){.table = scan->table, .columns = &scan->columns};
    TRY(equality_group(&scan->equality, &scan->plan.equality_deletes, arena, error));
    TRY(choose_columns(scan));
    TRY_ALLOC(scan->files = ARENA_ARRAY(arena, DataFile, scan->plan.data.count));
    return STATUS_OK;
}

Status scan_open(const Table *table, const ScanRequest *request, Scan **opened, Error *error) {
    TableScan *scan;
    TRY_ALLOC(scan = memory_alloc(table->context->budget, sizeof *scan));
    *scan = (TableScan){
        .scan = {.random_access = true, .next_split = scan_next_split, .close = scan_close},
        .arena.budget = table->context->budget,
        .table = table,
        .request = request};
    Status status = start(scan, error);
    if (status) {
        scan_close(&scan->scan);
        return status;
    }
    *opened = &scan->scan;
    return STATUS_OK;
}
