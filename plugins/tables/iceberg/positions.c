#include "positions.h"

#include <stdlib.h>

#include "projection.h"
#include "puffin.h"

static const char delete_schema[] =
    "{\"fields\": [{\"id\": 2147483546, \"name\": \"file_path\", \"type\": \"string\"},"
    "              {\"id\": 2147483545, \"name\": \"pos\", \"type\": \"long\"}]}";

typedef struct {
    const Table *table;
    DeletedRows **targets; // by partition, then path
    size_t target_count;
    pthread_mutex_t lock; // for their rows
    Arena arena;
    Columns columns;
    Projection projection;
    PlannedFiles needed; // by path
    LIST(size_t) starts; // of each path's run among those, and then their end
} Loader;

static bool is_vector(const PlannedFile *file) {
    return str_is(file->entry.format, "puffin");
}

// ---- Which deletes apply to which files

static int compare_place(const Entry *data, Str partition_key, Str path) {
    int order = str_compare(data->partition_key, partition_key);
    return order ? order : str_compare(data->path, path);
}

static int compare_targets(const void *a, const void *b) {
    const Entry *other = &(*(DeletedRows *const *)b)->file->entry;
    return compare_place(&(*(DeletedRows *const *)a)->file->entry, other->partition_key,
                         other->path);
}

// The first file with a path in the bounds to which the deletes apply, or NULL. A vector stands in
// for all the delete files of its data file.
static DeletedRows *find_target(const Loader *loader, const PlannedFile *deletes, Str first_path,
                                Str last_path) {
    Str key = deletes->entry.partition_key;
    size_t low = 0;
    for (size_t high = loader->target_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_place(&loader->targets[middle]->file->entry, key, first_path) < 0) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    for (; low < loader->target_count; low++) {
        DeletedRows *target = loader->targets[low];
        const Entry *data = &target->file->entry;
        if (compare_place(data, key, last_path.data ? last_path : data->path) > 0) {
            break;
        }
        if (data->sequence <= deletes->entry.sequence &&
            (is_vector(deletes) || !target->has_vector)) {
            return target;
        }
    }
    return NULL;
}

static int compare_paths(const void *a, const void *b) {
    return str_compare((*(const PlannedFile *const *)a)->entry.path,
                       (*(const PlannedFile *const *)b)->entry.path);
}

static Status add_needed(Loader *loader, const PlannedFiles *deletes, bool vectors, Error *error) {
    for (size_t i = 0; i < deletes->count; i++) {
        const PlannedFile *file = deletes->items[i];
        const Entry *entry = &file->entry;
        if (is_vector(file) != vectors) {
            continue;
        }
        if (vectors &&
            (!entry->first_path.length || !str_equal(entry->first_path, entry->last_path))) {
            error_set(error, "its manifest does not say which file a deletion vector is for");
            return storage_blame(&loader->table->storage, entry->path, STATUS_BAD_DATA, error);
        }
        DeletedRows *target = find_target(loader, file, entry->first_path, entry->last_path);
        if (target) {
            target->has_vector |= vectors;
            TRY(LIST_PUSH(&loader->arena, &loader->needed, file));
        }
    }
    return STATUS_OK;
}

// ---- Reading them

static Status add_rows(Loader *loader, DeletedRows *target, const uint32_t *rows, size_t count,
                       Error *error) {
    if (target->file->entry.rows > UINT32_MAX) {
        return FAIL(error, STATUS_BAD_DATA,
                    "deletes in a file of over 4 billion rows are not supported");
    }
    pthread_mutex_lock(&loader->lock);
    Status status = buffer_append(&target->rows, rows, count * sizeof *rows);
    pthread_mutex_unlock(&loader->lock);
    return status;
}

typedef struct {
    Loader *loader;
    const PlannedFile *file;
} DeleteFile;

static Status take_positions(void *state, const Vector *const *columns, uint32_t rows,
                             Error *error) {
    const DeleteFile *deletes = state;
    uint32_t run[PAGE_ROWS];
    for (uint32_t row = 0; row < rows;) {
        Str path = STR_EMPTY;
        size_t count = 0;
        for (; row < rows; row++) {
            Cell name = vector_cell(columns[0], row), position = vector_cell(columns[1], row);
            if (!name.count || !position.count || cell_value(position, 0).int64 < 0) {
                return FAIL(error, STATUS_BAD_DATA, "a position delete is null or negative");
            }
            Str next = cell_value(name, 0).str;
            if (count && !(next.data == path.data && next.length == path.length) &&
                !str_equal(next, path)) {
                break;
            }
            path = next;
            run[count++] = (uint32_t)MIN(cell_value(position, 0).int64, UINT32_MAX);
        }
        DeletedRows *target = find_target(deletes->loader, deletes->file, path, path);
        TRY(target ? add_rows(deletes->loader, target, run, count, error) : STATUS_OK);
    }
    return STATUS_OK;
}

static void release_prefetch(void *prefetch) {
    ((Prefetch *)prefetch)->release(prefetch);
}

// The vectors of one Puffin file.
static Status read_vectors(Loader *loader, const PlannedFile *const *vectors, size_t count,
                           InputFile *input, Arena *arena, Error *error) {
    ByteRange *blobs;
    TRY_ALLOC(blobs = ARENA_ARRAY(arena, ByteRange, count));
    for (size_t i = 0; i < count; i++) {
        blobs[i] = vectors[i]->entry.blob;
        TRY(puffin_check_blob(input, blobs[i], error));
    }
    Prefetch *prefetch = NULL;
    TRY(input->prefetch ? input->prefetch(input, blobs, count, &prefetch, error) : STATUS_OK);
    TRY(prefetch ? arena_defer(arena, release_prefetch, prefetch) : STATUS_OK);
    Arena scratch = {.budget = arena->budget};
    Status status = STATUS_OK;
    for (size_t i = 0; i < count && !status; i++) {
        const Entry *entry = &vectors[i]->entry;
        DeletedRows *target = find_target(loader, vectors[i], entry->first_path, entry->last_path);
        const uint32_t *rows;
        arena_reset(&scratch);
        status = puffin_read_vector(input, entry->blob, entry->rows, &scratch, &rows, error);
        status = status ? status : add_rows(loader, target, rows, (size_t)entry->rows, error);
    }
    arena_free(&scratch);
    return status;
}

static Status read_puffin(Loader *loader, const PlannedFile *const *vectors, size_t count,
                          Arena *arena, Error *error) {
    const TableStorage *storage = &loader->table->storage;
    InputFile *input;
    TRY(storage_open(storage, vectors[0]->entry.path, vectors[0]->entry.size, arena, &input,
                     error));
    Status status = read_vectors(loader, vectors, count, input, arena, error);
    if (status) {
        TRY(storage_reopen(storage, status, arena, &input, error));
        return read_vectors(loader, vectors, count, input, arena, error);
    }
    return STATUS_OK;
}

static Status read_file(void *shared, size_t index, Error *error) {
    Loader *loader = shared;
    const size_t *start = &loader->starts.items[index];
    const PlannedFile *const *files = &loader->needed.items[start[0]];
    if (!is_vector(*files)) {
        return projection_read(&loader->projection, *files, take_positions,
                               &(DeleteFile){loader, *files}, error);
    }
    Arena arena = {.budget = loader->arena.budget};
    Status status = read_puffin(loader, files, start[1] - start[0], &arena, error);
    arena_free(&arena);
    return storage_blame(&loader->table->storage, (*files)->entry.path, status, error);
}

// Several files may delete the same row, and a position past the end deletes none.
static Status tidy_rows(void *shared, size_t index, UNUSED Error *error) {
    DeletedRows *target = ((Loader *)shared)->targets[index];
    uint32_t *rows = (uint32_t *)target->rows.data;
    size_t count = target->rows.length / sizeof *rows, sorted = 1, kept = 0;
    while (sorted < count && rows[sorted - 1] <= rows[sorted]) {
        sorted++;
    }
    if (sorted < count) {
        qsort(rows, count, sizeof *rows, compare_uint32_at);
    }
    for (size_t i = 0; i < count && rows[i] < target->file->entry.rows; i++) {
        if (!kept || rows[i] != rows[kept - 1]) {
            rows[kept++] = rows[i];
        }
    }
    target->rows.length = kept * sizeof *rows;
    return STATUS_OK;
}

static Status load(Loader *loader, const PlannedFiles *deletes, Error *error) {
    Context *context = loader->table->context;
    Arena *arena = &loader->arena;
    qsort((void *)loader->targets, loader->target_count, sizeof(void *), compare_targets);
    TRY(add_needed(loader, deletes, true, error));
    TRY(add_needed(loader, deletes, false, error));
    const PlannedFile **needed = loader->needed.items;
    if (!needed) {
        return STATUS_OK;
    }
    qsort((void *)needed, loader->needed.count, sizeof(void *), compare_paths);
    for (size_t i = 0; i <= loader->needed.count; i++) {
        if (!i || i == loader->needed.count || is_vector(needed[i]) != is_vector(needed[i - 1]) ||
            !str_equal(needed[i]->entry.path, needed[i - 1]->entry.path)) {
            TRY(LIST_PUSH(arena, &loader->starts, i));
        }
    }
    static const uint32_t both[] = {0, 1};
    json_t *schema;
    TRY(json_tree_parse(str_from(delete_schema), arena, &schema, error));
    TRY(columns_parse(&loader->columns, schema, arena, error));
    loader->projection = projection_of(loader->table, &loader->columns, both, COUNT_OF(both));
    TRY(storage_for_each(&loader->table->storage, needed[0]->entry.path, loader->starts.count - 1,
                         read_file, loader, error));
    return parallel_for(context, context->threads, loader->target_count, tidy_rows, loader, error);
}

Status positions_load(const Table *table, const PlannedFiles *deletes, DeletedRows **targets,
                      size_t target_count, Error *error) {
    Loader loader = {.table = table,
                     .targets = targets,
                     .target_count = target_count,
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .arena.budget = table->context->budget};
    Status status = deletes->count ? load(&loader, deletes, error) : STATUS_OK;
    arena_free(&loader.arena);
    return status;
}

// ---- Look-ups

static size_t count_below(const uint32_t *rows, size_t count, int64_t row) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (rows[middle] < row) {
            low = middle + 1;
        } else {
            count = middle;
        }
    }
    return low;
}

const uint32_t *positions_within(const DeletedRows *deleted, RowRange range, size_t *count) {
    const uint32_t *rows = (const uint32_t *)deleted->rows.data;
    size_t total = deleted->rows.length / sizeof *rows;
    size_t first = count_below(rows, total, range.first);
    *count = count_below(rows, total, range.end) - first;
    return *count ? rows + first : NULL;
}
