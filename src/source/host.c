#include "source/host.h"

#include "source/access.h"
#include "source/local_store.h"
#include "source/location.h"
#include "source/registry.h"
#include "source/table_scan.h"

typedef struct {
    Str origin; // the scheme and host
    const Options *options;
    Store *store;
} Connection;

typedef struct {
    Host host;
    Context *context;
    Registry *registry;
    const Access *access; // or NULL
    Options client_options;
    pthread_mutex_t lock; // for the two below
    Arena arena;
    LIST(Connection) connections;
} FileHost;

// ---- Stores and formats

static void close_store(void *store) {
    ((Store *)store)->close(store);
}

static Status find_store(FileHost *host, const char *location, const Options *options,
                         Store **store, Error *error) {
    Str scheme = location_scheme(str_from(location));
    Str origin = scheme;
    if (origin.length) {
        origin.length += strlen("://");
        origin.length += strcspn(location + origin.length, "/");
    }
    for (size_t i = host->connections.count; i-- > 0;) {
        Connection known = host->connections.items[i];
        if (known.options == options && str_equal(known.origin, origin)) {
            *store = known.store;
            return STATUS_OK;
        }
    }
    const StorageProvider *storage;
    const SourceFactory *factory;
    TRY(registry_scheme(host->registry, scheme, &storage, &factory, error));
    if (!storage) {
        return FAIL(error, STATUS_BAD_DATA, "the scheme [%.*s] holds no files", STR_ARGS(scheme));
    }
    TRY(access_check_options(&host->client_options, storage->options, NULL, error));
    TRY(arena_copy_str(&host->arena, origin, &origin));
    TRY(storage->connect(host->context, location, options, store, error));
    TRY(arena_defer(&host->arena, close_store, *store));
    if (storage == &local_storage) {
        local_store_restrict(*store, host->access);
    }
    if (host->access) {
        TRY(access_guard_store(host->access, *store, &host->arena, store));
    }
    return LIST_PUSH(&host->arena, &host->connections, (Connection){origin, options, *store});
}

static Status host_connect(Host *self, const char *location, const Options *options, Store **store,
                           Error *error) {
    FileHost *host = (FileHost *)self;
    pthread_mutex_lock(&host->lock);
    Status status = find_store(host, location, options, store, error);
    pthread_mutex_unlock(&host->lock);
    return status;
}

static Status host_find_format(Host *self, const char *name, const FormatReader **format,
                               Error *error) {
    return registry_format_named(((FileHost *)self)->registry, str_from(name), format, error);
}

// ---- Views

// A table of one file, whose constants stand in for partition values.
typedef struct {
    Source source;
    Dataset dataset;
    Member member;
    Part part;
    Merged merged;
} View;

static Status view_scan(Source *self, const ScanRequest *request, Scan **scan,
                        UNUSED Error *error) {
    View *view = (View *)self;
    TRY(table_scan_open(view->dataset.config.context, &view->merged, request, scan));
    (*scan)->random_access = self->random_access;
    return STATUS_OK;
}

static Status bind_origins(View *view, const ColumnOrigin *origins, Arena *arena, Error *error) {
    const Schema *schema = &view->source.schema;
    FieldBinding *bindings;
    TRY_ALLOC(view->part.bindings = bindings = ARENA_ARRAY(arena, FieldBinding, schema->count));
    TRY_ALLOC(view->part.partition = ARENA_ARRAY(arena, const Value *, schema->count));
    for (uint32_t i = 0; i < schema->count; i++) {
        view->part.partition[i] = origins[i].constant;
        bindings[i] = origins[i].is_stored ? (FieldBinding){BINDING_STORED, origins[i].column}
                                           : (FieldBinding){BINDING_PARTITION, i};
    }
    return merge_check_types(&view->member.source->schema, schema, bindings, error);
}

static Status host_view(Host *self, InputFile *file, Source *stored, Schema schema,
                        const ColumnOrigin *origins, Arena *arena, Source **opened, Error *error) {
    View *view;
    TRY_ALLOC(view = ARENA_NEW(arena, View));
    view->source =
        (Source){.schema = schema, .random_access = stored->random_access, .scan = view_scan};
    view->dataset.config.context = ((FileHost *)self)->context;
    view->member =
        (Member){.dataset = &view->dataset, .info = file->info, .file = file, .source = stored};
    TRY_ALLOC(view->member.shown = location_shown(file->info.location, arena));
    view->part.member = &view->member;
    view->merged = (Merged){.schema = schema, .parts = {&view->part, 1, 1}};
    *opened = &view->source;
    return member_blame(&view->member, bind_origins(view, origins, arena, error), error);
}

Status host_create(Dataset *dataset, Host **created) {
    Context *context = dataset->config.context;
    Arena *arena = &dataset->arena;
    FileHost *host;
    TRY_ALLOC(host = ARENA_NEW(arena, FileHost));
    *host = (FileHost){
        .host = {.connect = host_connect,
                 .find_format = host_find_format,
                 .name_location = location_shown,
                 .view = host_view},
        .context = context,
        .registry = dataset->registry,
        .access = dataset->access,
        .client_options = dataset->client_options,
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .arena.budget = context->budget,
    };
    *created = &host->host;
    return arena_adopt(arena, &host->arena);
}
