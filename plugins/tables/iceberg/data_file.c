#include "data_file.h"

// ---- Holding

Status data_file_hold(DataFile *file, Error *error) {
    Status status = STATUS_OK;
    pthread_mutex_lock(&file->lock);
    file->holders++;
    if (file->needs_opening && !file->groups.count) {
        RowGroups groups;
        status = projection_open(file->projection, file->planned, file->input, &file->arena,
                                 &groups, error);
        file->groups = status ? (RowGroups){0} : groups;
    }
    pthread_mutex_unlock(&file->lock);
    return status;
}

static void data_file_release(DataFile *file, int64_t rows_read) {
    pthread_mutex_lock(&file->lock);
    file->rows_left -= rows_read;
    if (--file->holders == 0 && file->rows_left <= 0) {
        arena_free(&file->arena);
        file->input = NULL;
        file->groups = (RowGroups){0};
    }
    pthread_mutex_unlock(&file->lock);
}

// ---- Prefetching

typedef struct {
    Prefetch prefetch;
    DataFile *file;
    Prefetch *bytes; // or NULL
} FilePrefetch;

static void release_prefetch(Prefetch *self) {
    FilePrefetch *prefetch = (FilePrefetch *)self;
    if (prefetch->bytes) {
        prefetch->bytes->release(prefetch->bytes);
    }
    data_file_release(prefetch->file, 0);
    memory_free(prefetch);
}

static Status fetch_whole(DataFile *file, Prefetch **bytes, Error *error) {
    const TableStorage *storage = &file->projection->table->storage;
    const Entry *entry = &file->planned->entry;
    Status status = file->input ? STATUS_OK
                                : storage_open(storage, entry->path, entry->size, &file->arena,
                                               &file->input, error);
    if (!status && file->input->prefetch) {
        ByteRange whole = {0, file->input->info.size};
        status = file->input->prefetch(file->input, &whole, 1, bytes, error);
    }
    return storage_blame(storage, entry->path, status, error);
}

Status data_file_prefetch(DataFile *file, Prefetch **started, Error *error) {
    FilePrefetch *prefetch;
    TRY_ALLOC(prefetch = memory_alloc(file->projection->table->context->budget, sizeof *prefetch));
    *prefetch = (FilePrefetch){
        .prefetch = {.size = (size_t)file->planned->entry.size, .release = release_prefetch},
        .file = file};
    pthread_mutex_lock(&file->lock);
    file->holders++;
    Status status = fetch_whole(file, &prefetch->bytes, error);
    pthread_mutex_unlock(&file->lock);
    if (status) {
        release_prefetch(&prefetch->prefetch);
        return status;
    }
    *started = &prefetch->prefetch;
    return STATUS_OK;
}

// ---- Reading

typedef struct {
    Reader reader;
    DataFile *file;
    RowRange range;
    RowRange left; // not yet begun
    int64_t origin;
    const RowGroup *group; // the one in hand, or the next
    Reader *inner;         // or NULL, between two groups

    // Of the batch in hand. A column may be loaded only once, so keys are kept for the query.
    Arena arena;
    const Vector **keys; // for each column, or NULL
    Selection kept;
} FileReader;

static Status open_group(FileReader *reader, Error *error) {
    const Projection *projection = reader->file->projection;
    const ScanRequest *request = &projection->request;
    while (reader->group->first_row + reader->group->split->statistics.rows <= reader->left.first) {
        reader->group++;
    }
    Split *split = reader->group->split;
    int64_t first = reader->group->first_row;
    RowRange range = {reader->left.first - first,
                      MIN(reader->left.end - first, split->statistics.rows)};
    reader->left.first = first + range.end;
    Match match = MATCH_SOME;
    if (request->filter && (request->skip_methods & SKIP_BY_STATISTICS)) {
        TRY(predicate_judge(request->filter, &split->statistics, &match, error));
    }
    if (match == MATCH_NONE) {
        context_count(projection->table->context, COUNTER_ROW_GROUPS_SKIPPED_BY_STATISTICS,
                      range.first == 0);
        return STATUS_OK;
    }
    return split->read(split, range, &reader->inner, error);
}

// The next batch as it is stored, with its place in the file.
static Status next_stored(FileReader *reader, Batch *batch, Error *error) {
    if (!reader->file->needs_opening) {
        *batch = (Batch){.first_row = reader->left.first,
                         .rows = (uint32_t)MIN(reader->left.end - reader->left.first, PAGE_ROWS)};
        reader->left.first += batch->rows;
        return STATUS_OK;
    }
    *batch = (Batch){0};
    while (reader->inner || reader->left.first < reader->left.end) {
        if (!reader->inner) {
            TRY(open_group(reader, error));
            continue;
        }
        TRY(reader->inner->next(reader->inner, batch, error));
        if (batch->rows) {
            batch->first_row += reader->group->first_row;
            break;
        }
        reader->inner->close(reader->inner);
        reader->inner = NULL;
    }
    return STATUS_OK;
}

static Status apply_key_set(FileReader *reader, const KeySet *set, uint32_t rows, uint8_t *alive,
                            Error *error) {
    size_t count;
    const uint32_t *columns = key_set_columns(set, &count);
    const Vector **keys;
    TRY_ALLOC(keys = ARENA_ARRAY(&reader->arena, const Vector *, count));
    for (size_t i = 0; i < count; i++) {
        const Vector **loaded = &reader->keys[columns[i]];
        if (!*loaded) {
            TRY(reader->inner->load(reader->inner, columns[i], (Selection){NULL, rows},
                                    &reader->arena, loaded, error));
        }
        keys[i] = *loaded;
    }
    key_set_apply(set, keys, rows, reader->file->planned->entry.sequence, alive);
    return STATUS_OK;
}

static Status find_kept(FileReader *reader, Batch batch, Error *error) {
    const DataFile *file = reader->file;
    size_t count;
    const uint32_t *deleted = positions_within(
        &file->deleted, (RowRange){batch.first_row, batch.first_row + batch.rows}, &count);
    reader->kept = (Selection){NULL, batch.rows};
    if (!count && !file->key_sets.count) {
        return STATUS_OK;
    }
    arena_reset(&reader->arena);
    uint8_t *alive;
    TRY_ALLOC(alive = arena_alloc(&reader->arena, batch.rows));
    memset(alive, 1, batch.rows);
    for (size_t i = 0; i < count; i++) {
        alive[deleted[i] - batch.first_row] = 0;
    }
    if (file->key_sets.count) {
        TRY_ALLOC(reader->keys = ARENA_ZEROED(&reader->arena, const Vector *,
                                              file->projection->columns->schema.count));
    }
    for (size_t i = 0; i < file->key_sets.count; i++) {
        TRY(apply_key_set(reader, file->key_sets.items[i], batch.rows, alive, error));
    }
    return selection_from_mask(alive, batch.rows, &reader->arena, &reader->kept);
}

static Status reader_next(Reader *self, Batch *batch, Error *error) {
    FileReader *reader = (FileReader *)self;
    do {
        TRY(context_check(reader->file->projection->table->context));
        TRY(next_stored(reader, batch, error));
        if (!batch->rows) {
            return STATUS_OK;
        }
        TRY(find_kept(reader, *batch, error));
    } while (!reader->kept.count);
    batch->first_row -= reader->origin;
    batch->kept = &reader->kept;
    return STATUS_OK;
}

static Status reader_load(Reader *self, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    FileReader *reader = (FileReader *)self;
    if (reader->keys && reader->keys[column]) {
        TRY_ALLOC(*vector = vector_take(reader->keys[column], selection, arena));
        return STATUS_OK;
    }
    return reader->inner->load(reader->inner, column, selection, arena, vector, error);
}

static void reader_close(Reader *self) {
    FileReader *reader = (FileReader *)self;
    if (reader->inner) {
        reader->inner->close(reader->inner);
    }
    arena_free(&reader->arena);
    data_file_release(reader->file, reader->range.end - reader->range.first);
    memory_free(reader);
}

Status data_file_read(DataFile *file, RowRange range, int64_t origin, Reader **opened,
                      Error *error) {
    Budget *budget = file->projection->table->context->budget;
    FileReader *reader;
    TRY_ALLOC(reader = memory_alloc(budget, sizeof *reader));
    *reader = (FileReader){.reader = {reader_next, reader_load, reader_close},
                           .file = file,
                           .range = range,
                           .left = range,
                           .origin = origin,
                           .arena.budget = budget};
    Status status = data_file_hold(file, error);
    if (status) {
        reader_close(&reader->reader);
        return status;
    }
    reader->group = file->groups.items;
    *opened = &reader->reader;
    return STATUS_OK;
}
