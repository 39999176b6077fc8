#include "projection.h"

#include <inttypes.h>

static ReadAs read_as(const SourceConfig *self, const Field *field) {
    const Columns *columns = ((const Projection *)self)->columns;
    int32_t column = columns_find_stored(columns, field);
    return column < 0 ? READ_AS_STORED : columns->details.items[column].stored.read_as;
}

static const Shape *shape_of(const SourceConfig *self, const Field *field) {
    const Columns *columns = ((const Projection *)self)->columns;
    int32_t column = columns_find_stored(columns, field);
    return column < 0 ? NULL : columns->details.items[column].shape;
}

Projection projection_of(const Table *table, const Columns *columns, const uint32_t *wanted,
                         size_t wanted_count) {
    return (Projection){
        .config = {.context = table->context,
                   .host = table->storage.config->host,
                   .file_count = 1,
                   .read_as = read_as,
                   .shape_of = shape_of},
        .table = table,
        .columns = columns,
        .request = {.columns = wanted, .column_count = wanted_count, .limit = COUNT_UNKNOWN},
    };
}

// ---- Where each column comes from

typedef struct {
    const Projection *projection;
    const PlannedFile *file;
    Source *stored;
    ColumnOrigin *origins;
    Arena *arena;
    Error *error;
} Binder;

static Status refuse(const Binder *binder, uint32_t column, const char *problem) {
    return FAIL(binder->error, STATUS_BAD_DATA, "column [%.*s] %s",
                STR_ARGS(binder->projection->columns->schema.items[column].name), problem);
}

static Status has_no_nulls(Source *stored, uint32_t column, bool *none, Error *error) {
    ScanRequest request = {.columns = &column, .column_count = 1, .limit = COUNT_UNKNOWN};
    Scan *scan;
    TRY(stored->scan(stored, &request, &scan, error));
    Split *split;
    Status status = STATUS_OK;
    for (*none = true; *none && !(status = scan->next_split(scan, &split, error)) && split;) {
        *none = statistics_describe(&split->statistics, column).null_count == 0;
        split->close(split);
    }
    scan->close(scan);
    return status;
}

// A default holds only where the struct above it is not null, which flat columns do not show. It
// must be so in every row of the file, or in none.
static Status default_applies(const Binder *binder, uint32_t column, bool *applies) {
    const Columns *columns = binder->projection->columns;
    for (const Group *group = columns->details.items[column].parent; group; group = group->parent) {
        bool is_stored = false, is_never_null = group->is_required;
        for (uint32_t i = group->first_column; i < group->end_column; i++) {
            is_stored |= binder->origins[i].is_stored;
            if (binder->origins[i].is_stored && !is_never_null) {
                TRY(has_no_nulls(binder->stored, binder->origins[i].column, &is_never_null,
                                 binder->error));
            }
        }
        if (is_stored && !is_never_null) {
            return refuse(binder, column,
                          "has a default inside a struct that may be null, which is not supported");
        }
        if (is_stored || !group->has_default) {
            *applies = is_stored;
            return STATUS_OK;
        }
    }
    *applies = true;
    return STATUS_OK;
}

static Status bind_default(const Binder *binder, uint32_t column) {
    const Columns *columns = binder->projection->columns;
    const Column *details = &columns->details.items[column];
    bool applies = false;
    TRY(details->initial_default ? default_applies(binder, column, &applies) : STATUS_OK);
    if (!applies) {
        return STATUS_OK;
    }
    if (columns->schema.items[column].multivalued || details->stored.kind == KIND_JSON) {
        return refuse(binder, column, "has a default in a list or map, which is not supported");
    }
    Value *value;
    TRY_ALLOC(binder->origins[column].constant = value = ARENA_NEW(binder->arena, Value));
    Status status =
        value_from_json(&details->stored, details->initial_default, binder->arena, value);
    return status == STATUS_BAD_DATA ? refuse(binder, column, "has a default of another type")
                                     : status;
}

// NULL unless the column is a partition as it stands.
static const PartitionRange *find_identity(const PlannedFile *file, int32_t id) {
    for (size_t i = 0; i < file->spec->fields.count; i++) {
        PartitionField field = file->spec->fields.items[i];
        if (field.transform == TRANSFORM_IDENTITY && field.source_id == id) {
            return &file->entry.partition.items[i];
        }
    }
    return NULL;
}

static Status bind_column(const Binder *binder, uint32_t column) {
    const Columns *columns = binder->projection->columns;
    ColumnOrigin *origin = &binder->origins[column];
    if (binder->file->entry.content != CONTENT_DATA) {
        return origin->is_stored ? STATUS_OK : refuse(binder, column, "is missing");
    }
    const PartitionRange *identity = find_identity(binder->file, columns->schema.items[column].id);
    if (!identity) {
        return origin->is_stored ? STATUS_OK : bind_default(binder, column);
    }
    *origin = (ColumnOrigin){0};
    if (identity->is_null) {
        return STATUS_OK;
    }
    Value *value;
    TRY_ALLOC(origin->constant = value = ARENA_NEW(binder->arena, Value));
    Status status = value_from_bytes(&columns->details.items[column].stored, identity->lower,
                                     binder->arena, value);
    return status == STATUS_BAD_DATA
               ? refuse(binder, column, "has a partition value of another type")
               : status;
}

static Status bind_columns(Binder *binder) {
    const Projection *projection = binder->projection;
    const Columns *columns = projection->columns;
    const Schema *stored = &binder->stored->schema;
    TRY_ALLOC(binder->origins = ARENA_ZEROED(binder->arena, ColumnOrigin, columns->schema.count));
    bool has_ids = false;
    int32_t doubled = -1;
    for (uint32_t i = 0; i < stored->count; i++) {
        int32_t column = columns_find_stored(columns, &stored->items[i]);
        has_ids |= stored->items[i].id != 0;
        if (column >= 0) {
            doubled = binder->origins[column].is_stored ? column : doubled;
            binder->origins[column] = (ColumnOrigin){.is_stored = true, .column = i};
        }
    }
    if (!has_ids && !columns->aliases.count) {
        return FAIL(binder->error, STATUS_BAD_DATA,
                    "it has no field ids, and the table no [schema.name-mapping.default]");
    }
    TRY(doubled < 0 ? STATUS_OK : refuse(binder, (uint32_t)doubled, "fits two of the file's"));
    for (size_t i = 0; i < projection->request.column_count; i++) {
        uint32_t column = projection->request.columns[i];
        TRY(bind_column(binder, column));
        ColumnOrigin origin = binder->origins[column];
        if (origin.is_stored && stored->items[origin.column].multivalued &&
            !columns->schema.items[column].multivalued) {
            return refuse(binder, column, "is a list here, but not in the table");
        }
    }
    return STATUS_OK;
}

// ---- Opening

static void close_source(void *source) {
    ((Source *)source)->close(source);
}

static void close_scan(void *scan) {
    ((Scan *)scan)->close(scan);
}

static void close_split(void *split) {
    ((Split *)split)->close(split);
}

static Status open_stored(Binder *binder, InputFile **input) {
    const Entry *entry = &binder->file->entry;
    const TableStorage *storage = &binder->projection->table->storage;
    const SourceConfig *config = &binder->projection->config;
    Error *error = binder->error;
    bool is_orc = str_is(entry->format, "orc");
    if (!is_orc && !str_is(entry->format, "parquet")) {
        return FAIL(error, STATUS_BAD_DATA, "the file format [%.*s] is not supported",
                    STR_ARGS(entry->format));
    }
    Host *host = storage->config->host;
    const FormatReader *format;
    TRY(host->find_format(host, is_orc ? "orc" : "parquet", &format, error));
    if (!*input) {
        TRY(storage_open(storage, entry->path, entry->size, binder->arena, input, error));
    }
    Status status = format->open(config, *input, &binder->stored, error);
    if (status) {
        TRY(storage_reopen(storage, status, binder->arena, input, error));
        TRY(format->open(config, *input, &binder->stored, error));
    }
    TRY(arena_defer(binder->arena, close_source, binder->stored));
    return bind_columns(binder);
}

Status projection_open(const Projection *projection, const PlannedFile *file, InputFile *input,
                       Arena *arena, RowGroups *groups, Error *error) {
    const TableStorage *storage = &projection->table->storage;
    Binder binder = {.projection = projection, .file = file, .arena = arena, .error = error};
    TRY(storage_blame(storage, file->entry.path, open_stored(&binder, &input), error));
    Host *host = storage->config->host;
    Source *view;
    Scan *scan;
    TRY(host->view(host, input, binder.stored, projection->columns->schema, binder.origins, arena,
                   &view, error));
    TRY(view->scan(view, &projection->request, &scan, error));
    TRY(arena_defer(arena, close_scan, scan));
    int64_t rows = 0;
    for (*groups = (RowGroups){0};;) {
        Split *split;
        TRY(scan->next_split(scan, &split, error));
        if (!split) {
            break;
        }
        TRY(arena_defer(arena, close_split, split));
        TRY(LIST_PUSH(arena, groups, (RowGroup){rows, split}));
        rows += split->statistics.rows;
    }
    // Splits are cut by the manifest's count. For delete files, some writers get it wrong.
    if (file->entry.content == CONTENT_DATA && rows != file->entry.rows) {
        error_set(error, "it has %" PRId64 " rows, but its manifest counts %" PRId64, rows,
                  file->entry.rows);
        return storage_blame(storage, file->entry.path, STATUS_BAD_DATA, error);
    }
    return STATUS_OK;
}

// ---- Reading whole

typedef struct {
    const Projection *projection;
    const PlannedFile *file;
    BatchTaker take;
    void *state;
    Arena arena;
    Arena batch_arena;
} WholeRead;

static Status read_batches(WholeRead *read, Reader *reader, Error *error) {
    const ScanRequest *request = &read->projection->request;
    const Table *table = read->projection->table;
    for (;;) {
        Batch batch;
        TRY(context_check(table->context));
        TRY(reader->next(reader, &batch, error));
        if (!batch.rows) {
            return STATUS_OK;
        }
        Arena *arena = &read->batch_arena;
        arena_reset(arena);
        const Vector **columns;
        TRY_ALLOC(columns = ARENA_ARRAY(arena, const Vector *, request->column_count));
        for (size_t i = 0; i < request->column_count; i++) {
            TRY(reader->load(reader, request->columns[i], (Selection){NULL, batch.rows}, arena,
                             &columns[i], error));
        }
        TRY(storage_blame(&table->storage, read->file->entry.path,
                          read->take(read->state, columns, batch.rows, error), error));
    }
}

static Status read_groups(WholeRead *read, Error *error) {
    RowGroups groups;
    TRY(projection_open(read->projection, read->file, NULL, &read->arena, &groups, error));
    for (size_t i = 0; i < groups.count; i++) {
        Split *split = groups.items[i].split;
        Reader *reader;
        TRY(split->read(split, ALL_ROWS, &reader, error));
        Status status = read_batches(read, reader, error);
        reader->close(reader);
        TRY(status);
    }
    return STATUS_OK;
}

Status projection_read(const Projection *projection, const PlannedFile *file, BatchTaker take,
                       void *state, Error *error) {
    Arena empty = {.budget = projection->table->context->budget};
    WholeRead read = {projection, file, take, state, empty, empty};
    Status status = read_groups(&read, error);
    arena_free(&read.batch_arena);
    arena_free(&read.arena);
    return status;
}
