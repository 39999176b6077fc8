// The Store and InputFile interfaces over a service.
#include "base/parallel.h"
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

// Whether a location is an object, and whether it is a folder.
typedef struct {
    RemoteStore *store;
    ObjectInfo *info;
    bool is_object;
    Status probed;
    Error *probe_error;
    bool is_folder;
    Status listed;
    Error listing_error;
} Inquiry;

enum { ASK_OBJECT, ASK_FOLDER, QUESTION_COUNT };

static Status ask(void *shared, size_t question, UNUSED Error *error) {
    Inquiry *inquiry = shared;
    if (question == ASK_OBJECT) {
        inquiry->probed =
            find_object(inquiry->store, inquiry->info, &inquiry->is_object, inquiry->probe_error);
    } else {
        inquiry->listed = remote_has_folder(inquiry->store, inquiry->info->location,
                                            &inquiry->is_folder, &inquiry->listing_error);
    }
    return STATUS_OK;
}

// Some tools mark a folder with an empty object, and rights may cover only what is in it.
static bool may_be_folder(const Inquiry *inquiry) {
    const RemoteObject *object = inquiry->info->record;
    return inquiry->probed ? object && object->is_denied
                           : !inquiry->is_object || inquiry->info->size == 0;
}

static Status inquire(Inquiry *inquiry, Error *error) {
    Str key = object_name(inquiry->info->location).key;
    if (!key.length || str_ends_with(key, STR("/"))) {
        return ask(inquiry, ASK_FOLDER, error);
    }
    // A name without an extension is mostly a folder's, so both are asked at once.
    const char *dot = strrchr(key.data, '.');
    if (!dot || strchr(dot, '/')) {
        return parallel_for(inquiry->store->context, QUESTION_COUNT, QUESTION_COUNT, ask, inquiry,
                            &(Error){0});
    }
    TRY(ask(inquiry, ASK_OBJECT, error));
    return may_be_folder(inquiry) ? ask(inquiry, ASK_FOLDER, error) : STATUS_OK;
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
    Inquiry inquiry = {.store = store, .info = info, .probe_error = error};
    TRY(inquire(&inquiry, error));
    *exists = inquiry.is_object;
    if (!may_be_folder(&inquiry)) {
        return inquiry.probed;
    }
    if (inquiry.is_folder) {
        *info = (ObjectInfo){.location = info->location, .is_folder = true};
        *exists = true;
        return STATUS_OK;
    }
    // Without the right to list, the object's own answer stands.
    if (inquiry.listed && !inquiry.probed && !(inquiry.is_object && store->denies_listing)) {
        return FAIL(error, inquiry.listed, "%s", inquiry.listing_error.message);
    }
    return inquiry.probed;
}

static Status copy_listing(const ObjectList *from, size_t first, Arena *arena, ObjectList *to) {
    for (size_t i = first; i < from->count; i++) {
        ObjectInfo info = from->items[i];
        TRY_ALLOC(info.location = arena_c_string(arena, str_from(info.location)));
        TRY(LIST_PUSH(arena, to, info));
    }
    return STATUS_OK;
}

static Status remember_listing(RemoteStore *store, const char *folder, const ObjectList *objects,
                               size_t first) {
    pthread_mutex_lock(&store->lock);
    arena_reset(&store->latest_arena);
    store->latest_listing = (ObjectList){0};
    Status status = copy_listing(objects, first, &store->latest_arena, &store->latest_listing);
    store->latest_folder = status ? NULL : arena_c_string(&store->latest_arena, str_from(folder));
    pthread_mutex_unlock(&store->lock);
    return status;
}

static Status store_list(Store *self, const char *folder, Str prefix, Arena *arena,
                         ObjectList *objects, Error *error) {
    RemoteStore *store = (RemoteStore *)self;
    size_t first = objects->count;
    pthread_mutex_lock(&store->lock);
    bool is_known =
        !prefix.length && store->latest_folder && strcmp(folder, store->latest_folder) == 0;
    Status status = is_known ? copy_listing(&store->latest_listing, 0, arena, objects) : STATUS_OK;
    pthread_mutex_unlock(&store->lock);
    if (is_known) {
        return status;
    }
    TRY(remote_list(store, folder, prefix, arena, objects, NULL, error));
    return prefix.length ? STATUS_OK : remember_listing(store, folder, objects, first);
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
    arena_free(&store->latest_arena);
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
                           .latest_arena.budget = context->budget,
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
