// Follows a listing through its pages.
#include <stdlib.h>

#include "common/http/remote.h"

static Status fetch_page(RemoteStore *store, const PageQuery *query, Arena *arena,
                         ListingPage *page, Error *error) {
    Service *service;
    HttpResponse response;
    int recoveries = 0;
    do {
        HttpRequest request = {0};
        TRY(remote_service(store, &service, error));
        TRY(service->request_page(service, query, arena, &request, error));
        TRY(http_fetch(store->client, &request, arena, &response, error));
    } while (recoveries++ < MAX_RECOVERIES && remote_recover(store, &response));
    *page = (ListingPage){0};
    if (response.status != 200) {
        // Azure hides a container from those who may only read its blobs.
        store->denies_listing =
            response.status == 401 || response.status == 403 || response.status == 404;
        return remote_fail(store, &response, error);
    }
    return service->parse_page(response.body, arena, page, error);
}

typedef struct {
    RemoteStore *store;
    PageQuery query;
    Str bucket_location;  // scheme://bucket
    size_t folder_length; // of the prefix
    Arena *arena;
    Arena page_arena;
    size_t pages;
    Str landmark; // the token of the latest page whose number is a power of two
} Lister;

static Status lister_init(Lister *lister, const char *folder, Str prefix) {
    ObjectName name = object_name(folder);
    const char *slash = !name.key.length || str_ends_with(name.key, STR("/")) ? "" : "/";
    lister->query.bucket = name.bucket;
    lister->bucket_location =
        (Str){folder, (size_t)(name.bucket.data - folder) + name.bucket.length};
    lister->folder_length = name.key.length + strlen(slash);
    TRY_ALLOC(lister->query.prefix = arena_printf(lister->arena, "%.*s%s%.*s", STR_ARGS(name.key),
                                                  slash, STR_ARGS(prefix)));
    return STATUS_OK;
}

// A page may be empty and yet not the last.
static Status next_page(Lister *lister, ListingPage *page, Error *error) {
    arena_reset(&lister->page_arena);
    TRY(fetch_page(lister->store, &lister->query, &lister->page_arena, page, error));
    lister->query.token = NULL;
    if (page->token.length) {
        // Brent's method finds a cycle of any length within three rounds of it.
        if (str_equal(page->token, lister->landmark)) {
            return FAIL(error, STATUS_IO, "the server repeats a page of its listing");
        }
        TRY_ALLOC(lister->query.token = arena_c_string(lister->arena, page->token));
        if (__builtin_popcountll(++lister->pages) == 1) {
            lister->landmark = str_from(lister->query.token);
        }
    }
    return STATUS_OK;
}

static Status add_entry(const Lister *lister, const PageEntry *entry, ObjectList *objects,
                        Error *error) {
    Str key = entry->key;
    if (!str_starts_with(key, str_from(lister->query.prefix)) || entry->size < 0 ||
        str_contains(key, '\0')) {
        return FAIL(error, STATUS_IO, "the server's listing has a malformed entry");
    }
    // Such an object only marks a folder.
    if (key.length == lister->folder_length ||
        (!entry->is_folder && str_ends_with(key, STR("/")))) {
        return STATUS_OK;
    }
    // Without its slash, a folder that has no name would be taken for its parent.
    key.length -= entry->is_folder && key.length > lister->folder_length + 1;
    ObjectInfo info = {
        .is_folder = entry->is_folder, .size = entry->size, .modified = entry->modified};
    TRY_ALLOC(info.location = arena_printf(lister->arena, "%.*s/%.*s",
                                           STR_ARGS(lister->bucket_location), STR_ARGS(key)));
    if (!entry->is_folder) {
        RemoteObject *object;
        TRY(object_create(lister->store, &info, entry->version, &object));
        info.record = object;
    }
    return LIST_PUSH(lister->arena, objects, info);
}

static bool reaches_deeper(const Lister *lister, const ListingPage *page) {
    for (size_t i = 0; i < page->entries.count; i++) {
        Str key = page->entries.items[i].key;
        if (key.length > lister->folder_length &&
            memchr(key.data + lister->folder_length, '/', key.length - lister->folder_length)) {
            return true;
        }
    }
    return false;
}

// A slash comes first, so that what is in a folder directly follows the folder's name.
static int compare_paths(const void *left, const void *right) {
    const ObjectInfo *first = left, *second = right;
    const unsigned char *a = (const unsigned char *)first->location;
    const unsigned char *b = (const unsigned char *)second->location;
    for (; *a && *a == *b; a++, b++) {
    }
    int order = COMPARE(*a == '/' ? 1 : *a * 2, *b == '/' ? 1 : *b * 2);
    return order ? order : first->is_folder - second->is_folder;
}

// An empty object with the name of a folder only marks it.
static void drop_markers(ObjectList *objects, size_t first) {
    if (objects->count - first < 2) {
        return;
    }
    ObjectInfo *items = objects->items;
    qsort(items + first, objects->count - first, sizeof *items, compare_paths);
    size_t kept = first;
    for (size_t i = first; i < objects->count; i++) {
        Str name = str_from(items[i].location);
        const char *next = i + 1 < objects->count ? items[i + 1].location : "";
        bool is_marker = !items[i].is_folder && items[i].size == 0 &&
                         str_starts_with(str_from(next), name) && strchr("/", next[name.length]);
        items[kept] = items[i];
        kept += !is_marker;
    }
    objects->count = kept;
}

static Status list_pages(Lister *lister, ObjectList *objects, bool *listed, Error *error) {
    size_t first = objects->count;
    do {
        ListingPage page;
        TRY(next_page(lister, &page, error));
        // Pages come one after another, but folders can be listed at once.
        if (listed && page.token.length && reaches_deeper(lister, &page)) {
            objects->count = first;
            *listed = false;
            return STATUS_OK;
        }
        for (size_t i = 0; i < page.entries.count; i++) {
            TRY(add_entry(lister, &page.entries.items[i], objects, error));
        }
    } while (lister->query.token);
    drop_markers(objects, first);
    return STATUS_OK;
}

Status remote_list(RemoteStore *store, const char *folder, Str prefix, Arena *arena,
                   ObjectList *objects, bool *listed, Error *error) {
    if (!store->service->request_page) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "no such file, and a web server cannot be searched with wildcards");
    }
    Lister lister = {.store = store,
                     .query.delimiter = listed ? NULL : "/",
                     .arena = arena,
                     .page_arena.budget = arena->budget};
    if (listed) {
        *listed = true;
    }
    TRY(lister_init(&lister, folder, prefix));
    Status status = list_pages(&lister, objects, listed, error);
    arena_free(&lister.page_arena);
    return status;
}

Status remote_has_folder(RemoteStore *store, const char *folder, bool *exists, Error *error) {
    Arena arena = {.budget = store->context->budget};
    Lister lister = {
        .store = store, .query.limit = "1", .arena = &arena, .page_arena.budget = arena.budget};
    ListingPage page = {0};
    Status status = lister_init(&lister, folder, STR_EMPTY);
    do {
        status = status ? status : next_page(&lister, &page, error);
    } while (!status && !page.entries.count && lister.query.token);
    *exists = page.entries.count > 0;
    arena_free(&lister.page_arena);
    arena_free(&arena);
    return status;
}
