// The Store and InputFile interfaces over a service.
#include "common/http/remote.h"

// What a thread may hold while it opens a file.
enum { MEMORY_PER_OPENING = 8 << 20 };

typedef struct {
    InputFile file;
    RemoteObject *object;
} RemoteFile;

// ---- Borrowed secrets

static Status borrow(void *state, Arena *arena, Credential *loan, Error *error) {
    RemoteStore *store = state;
    Lender *lender = store->lender;
    Options *options;
    Service *service;
    TRY_ALLOC(options = ARENA_NEW(arena, Options));
    loan->expires = store->loan.current.expires;
    TRY(lender->lend(lender, options, &loan->expires, error));
    TRY(store->factory(store->location, options, store->client, arena, &service, error));
    store->service = service;
    return STATUS_OK;
}

Status remote_service(RemoteStore *store, Service **service, Error *error) {
    Credential loan;
    TRY(store->lender ? credential_cache_get(&store->loan, &loan, error) : STATUS_OK);
    *service = store->service;
    return STATUS_OK;
}

static void store_borrow_from(Store *self, Lender *lender) {
    ((RemoteStore *)self)->lender = lender;
}

// ---- Files

static Status file_read_at(InputFile *self, int64_t offset, size_t size, void *bytes,
                           Error *error) {
    RemoteObject *object = ((RemoteFile *)self)->object;
    if (offset < 0 || offset > object->size || size > (uint64_t)(object->size - offset)) {
        return FAIL(error, STATUS_BAD_DATA, "the file ends before the bytes that it refers to");
    }
    if (size == 0) {
        return STATUS_OK;
    }
    return object->copy ? temp_file_read(object->copy, (uint64_t)offset, size, bytes, error)
                        : cache_read(object, (ByteRange){offset, (int64_t)size}, bytes, error);
}

static Status file_prefetch(InputFile *self, ByteRange *ranges, size_t count, Prefetch **prefetch,
                            Error *error) {
    return cache_prefetch(((RemoteFile *)self)->object, ranges, count, prefetch, error);
}

static void file_close(InputFile *self) {
    memory_free(self);
}

// ---- The store

static Status find_object(RemoteStore *store, ObjectInfo *info, bool *exists, Error *error) {
    RemoteObject *object;
    TRY(object_create(store, info, info->version, &object));
    info->record = object;
    TRY(object_probe(object, exists, error));
    info->size = object->size;
    info->modified = object->modified;
    return STATUS_OK;
}

static Status store_stat(Store *self, const char *location, Arena *arena, ObjectInfo *info,
                         bool *exists, Error *error) {
    RemoteStore *store = (RemoteStore *)self;
    *info = (ObjectInfo){0};
    *exists = false;
    TRY_ALLOC(info->location = arena_c_string(arena, str_from(location)));
    if (!store->service->request_page) {
        return find_object(store, info, exists, error);
    }
    ObjectInfo folder = {.location = info->location, .is_folder = true};
    Str key = object_name(location).key;
    bool may_be_object = key.length && !str_ends_with(key, STR("/"));
    Status status = may_be_object ? find_object(store, info, exists, error) : STATUS_OK;
    if (!status && !*exists) {
        *info = folder;
        return remote_has_folder(store, location, exists, error);
    }
    // Some tools mark a folder with an empty object, and rights may cover only what is in it.
    const RemoteObject *object = info->record;
    bool may_be_folder = status ? object && object->is_denied : info->size == 0;
    bool is_folder = false;
    if (may_be_folder) {
        Error listing_error;
        Status listed = remote_has_folder(store, location, &is_folder, &listing_error);
        // Without the right to list, the object's own answer stands.
        if (listed && !status && !store->denies_listing) {
            return FAIL(error, listed, "%s", listing_error.message);
        }
    }
    if (is_folder) {
        *info = folder;
        *exists = true;
        return STATUS_OK;
    }
    return status;
}

static Status store_list(Store *self, const char *folder, Str prefix, Arena *arena,
                         ObjectList *objects, Error *error) {
    return remote_list((RemoteStore *)self, folder, prefix, arena, objects, NULL, error);
}

static Status store_list_tree(Store *self, const char *folder, Str prefix, Arena *arena,
                              ObjectList *objects, bool *listed, Error *error) {
    return remote_list((RemoteStore *)self, folder, prefix, arena, objects, listed, error);
}

static Status store_open(Store *self, const ObjectInfo *given, InputFile **opened, Error *error) {
    RemoteStore *store = (RemoteStore *)self;
    ObjectInfo info = *given;
    // Only a request shows whether a web server has ranges.
    if (!info.record && (info.size == COUNT_UNKNOWN || !store->service->request_page)) {
        bool exists;
        TRY(find_object(store, &info, &exists, error));
        if (!exists) {
            return FAIL(error, STATUS_IO, "no such file");
        }
    }
    RemoteObject *object = info.record;
    TRY(object ? STATUS_OK : object_create(store, &info, info.version, &object));
    pthread_mutex_lock(&store->lock);
    info.version = object->version;
    pthread_mutex_unlock(&store->lock);
    RemoteFile *file;
    TRY_ALLOC(file = memory_alloc(store->context->budget, sizeof *file));
    *file = (RemoteFile){{.info = info,
                          .read_at = file_read_at,
                          .prefetch = object->copy ? NULL : file_prefetch,
                          .close = file_close},
                         object};
    *opened = &file->file;
    return STATUS_OK;
}

static void store_close(Store *self) {
    RemoteStore *store = (RemoteStore *)self;
    cache_clear(store);
    arena_free(&store->arena);
    arena_free(&store->copies);
    memory_free(store);
}

static Status connect_store(RemoteStore *store, const char *location, const Options *options,
                            Error *error) {
    Arena *arena = &store->arena;
    for (size_t i = 0; i < options->count; i++) {
        Option copy;
        TRY_ALLOC(copy.key = arena_c_string(arena, str_from(options->items[i].key)));
        TRY_ALLOC(copy.value = arena_c_string(arena, str_from(options->items[i].value)));
        TRY(LIST_PUSH(arena, &store->options, copy));
    }
    TRY(http_client_open(store->context, options, arena, &store->client, error));
    size_t affordable = budget_limit(store->context->budget) / MEMORY_PER_OPENING;
    store->store.concurrency = (unsigned)MIN(http_client_connections(store->client), affordable);
    TRY_ALLOC(store->location = arena_c_string(arena, str_from(location)));
    TRY(credential_cache_init(&store->loan, borrow, store, arena));
    Service *service;
    TRY(store->factory(location, &store->options, store->client, arena, &service, error));
    store->service = service;
    return STATUS_OK;
}

Status remote_store_open(Context *context, const char *location, const Options *options,
                         ServiceFactory factory, Store **opened, Error *error) {
    RemoteStore *store;
    TRY_ALLOC(store = memory_alloc(context->budget, sizeof *store));
    *store = (RemoteStore){.store = {.stat = store_stat,
                                     .list = store_list,
                                     .list_tree = store_list_tree,
                                     .open = store_open,
                                     .borrow_from = store_borrow_from,
                                     .close = store_close},
                           .context = context,
                           .factory = factory,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .arena.budget = context->budget,
                           .copies.budget = context->budget};
    TAILQ_INIT(&store->idle);
    Status status = connect_store(store, location, options, error);
    if (status) {
        store_close(&store->store);
        return status;
    }
    *opened = &store->store;
    return STATUS_OK;
}
