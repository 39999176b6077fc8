#include "storage.h"

#include <assert.h>
#include <stdio.h>

enum { LARGEST_WHOLE_FILE = 1 << 30 };

// ---- Paths

// Without the scheme and host, which writers of one table spell in different ways, or a "./".
static Str bare_path(Str path, Str *host) {
    const char *colon = memchr(path.data, ':', path.length);
    size_t scheme_length = colon ? (size_t)(colon - path.data) + 1 : 0;
    if (!memchr(path.data, '/', scheme_length)) {
        path = str_slice(path, scheme_length, path.length);
    }
    *host = STR_EMPTY;
    if (str_starts_with(path, STR("//"))) {
        const char *slash = memchr(path.data + 2, '/', path.length - 2);
        *host = str_slice(path, 2, slash ? (size_t)(slash - path.data) : path.length);
        path = str_slice(path, 2 + host->length, path.length);
    }
    path.length -= str_ends_with(path, STR("/"));
    return str_slice(path, str_starts_with(path, STR("./")) ? 2 : 0, path.length);
}

// A file's name may hold what has a meaning in a web address, as escaped partition values do.
static const char *move_path(const TableStorage *storage, Str below_root, Arena *arena) {
    Str root = storage->actual_root;
    const char *escaped = is_on_web(root) && !is_on_web(storage->recorded_root) ? "%?#" : "";
    char *moved = arena_bytes(arena, root.length + below_root.length * 3 + 1);
    if (moved) {
        char *end = mempcpy(moved, root.data, root.length);
        for (size_t i = 0; i < below_root.length; i++) {
            if (strchr(escaped, below_root.data[i])) {
                end += sprintf(end, "%%%02X", (unsigned char)below_root.data[i]);
            } else {
                *end++ = below_root.data[i];
            }
        }
        *end = '\0';
    }
    return moved;
}

static const char *locate(const TableStorage *storage, Str path, Arena *arena) {
    Str host, root_host;
    Str bare = bare_path(path, &host);
    if (storage->actual_root.data) {
        Str root = bare_path(storage->recorded_root, &root_host);
        bool same_host = !host.length || !root_host.length || str_equal(host, root_host);
        if (same_host && bare.length > root.length && str_starts_with(bare, root) &&
            bare.data[root.length] == '/') {
            return move_path(storage, str_slice(bare, root.length, bare.length), arena);
        }
    }
    // Hadoop writes file:/folder.
    return arena_c_string(arena, str_starts_with(path, STR("file:")) && !host.length ? bare : path);
}

static Status connect_to(const TableStorage *storage, const char *location, Store **store,
                         Error *error) {
    const Grant *best = NULL;
    for (size_t i = 0; i < storage->grants.count; i++) {
        const Grant *grant = &storage->grants.items[i];
        if (str_starts_with(str_from(location), grant->prefix) &&
            (!best || grant->prefix.length > best->prefix.length)) {
            best = grant;
        }
    }
    Host *host = storage->config->host;
    TRY(host->connect(host, location, best ? &best->options : &storage->config->options, store,
                      error));
    if (best && best->lender && (*store)->borrow_from) {
        (*store)->borrow_from(*store, best->lender);
    }
    return STATUS_OK;
}

Status storage_resolve(const TableStorage *storage, Str path, Arena *arena, const char **location,
                       Store **store, Error *error) {
    TRY_ALLOC(*location = locate(storage, path, arena));
    return connect_to(storage, *location, store, error);
}

Status storage_name(const TableStorage *storage, Str path, Arena *arena, const char **location) {
    TRY_ALLOC(*location = locate(storage, path, arena));
    return STATUS_OK;
}

static Status find_concurrency(const TableStorage *storage, Str path, unsigned *concurrency,
                               Error *error) {
    Arena arena = {.budget = storage->config->context->budget};
    const char *location;
    Store *store;
    Status status = storage_resolve(storage, path, &arena, &location, &store, error);
    arena_free(&arena);
    *concurrency = status ? 0 : store->concurrency;
    return storage_blame(storage, path, status, error);
}

Status storage_for_each(const TableStorage *storage, Str some_path, size_t count, Task task,
                        void *shared, Error *error) {
    Context *context = storage->config->context;
    unsigned concurrency;
    TRY(find_concurrency(storage, some_path, &concurrency, error));
    return parallel_for(context, MAX(concurrency, context->threads), count, task, shared, error);
}

Status storage_is_remote(const TableStorage *storage, Str path, bool *is_remote, Error *error) {
    unsigned concurrency;
    TRY(find_concurrency(storage, path, &concurrency, error));
    *is_remote = concurrency;
    return STATUS_OK;
}

Status storage_blame(const TableStorage *storage, Str path, Status status, Error *error) {
    if (status) {
        Arena arena = {.budget = storage->config->context->budget};
        const char *name = locate(storage, path, &arena);
        name = name ? storage->config->host->name_location(name, &arena) : NULL;
        error_add_prefix(error, status, "%s", name ? name : "a file");
        arena_free(&arena);
    }
    return status;
}

// ---- Files

static void close_file(void *file) {
    ((InputFile *)file)->close(file);
}

static Status open_in(Store *store, const ObjectInfo *info, Arena *arena, InputFile **file,
                      Error *error) {
    InputFile *opened;
    TRY(store->open(store, info, &opened, error));
    TRY(arena_defer(arena, close_file, opened));
    *file = opened;
    return STATUS_OK;
}

static Status look_up(Store *store, const char *location, Arena *arena, ObjectInfo *info,
                      Error *error) {
    bool exists;
    TRY(store->stat(store, location, arena, info, &exists, error));
    if (!exists || info->is_folder || info->size == COUNT_UNKNOWN) {
        return FAIL(error, STATUS_IO, "there is no such file");
    }
    return STATUS_OK;
}

Status storage_open(const TableStorage *storage, Str path, int64_t size, Arena *arena,
                    InputFile **file, Error *error) {
    ObjectInfo info = {.size = size};
    Store *store;
    TRY(storage_resolve(storage, path, arena, &info.location, &store, error));
    if (size <= 0 || !store->concurrency) {
        TRY(look_up(store, info.location, arena, &info, error));
    }
    return open_in(store, &info, arena, file, error);
}

Status storage_reopen(const TableStorage *storage, Status failure, Arena *arena, InputFile **file,
                      Error *error) {
    assert(failure);
    ObjectInfo stated = (*file)->info, actual;
    Store *store;
    Error ignored;
    if ((failure != STATUS_IO && failure != STATUS_BAD_DATA) ||
        connect_to(storage, stated.location, &store, &ignored) ||
        look_up(store, stated.location, arena, &actual, &ignored) || actual.size == stated.size) {
        return failure;
    }
    return open_in(store, &actual, arena, file, error);
}

static Status read_whole(InputFile *file, Arena *arena, Str *bytes, Error *error) {
    if (file->info.size > LARGEST_WHOLE_FILE) {
        return FAIL(error, STATUS_BAD_DATA, "a file of metadata may be at most 1 GB");
    }
    char *data;
    TRY_ALLOC(data = arena_alloc(arena, (size_t)file->info.size));
    *bytes = (Str){data, (size_t)file->info.size};
    return bytes->length ? file->read_at(file, 0, bytes->length, data, error) : STATUS_OK;
}

Status storage_read(const TableStorage *storage, Str path, int64_t size, Arena *arena, Str *bytes,
                    Error *error) {
    InputFile *file;
    TRY(storage_open(storage, path, size, arena, &file, error));
    Status status = read_whole(file, arena, bytes, error);
    if (status) {
        TRY(storage_reopen(storage, status, arena, &file, error));
        return read_whole(file, arena, bytes, error);
    }
    return STATUS_OK;
}
