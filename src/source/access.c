#include "source/access.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include "source/location.h"

typedef struct {
    Access access;
    const Access *outer;
    Str written;
    Str resolved; // of a path; empty for a URL
} Prefix;

static bool is_under(Str location, Str prefix) {
    return str_starts_with(location, prefix) &&
           (location.length == prefix.length || location.data[prefix.length] == '/' ||
            str_ends_with(prefix, STR("/")));
}

// ---- Paths

// Of a path that does not exist, the nearest folder that does is resolved. So a refusal does not
// tell what there is outside.
static bool resolve(Str path, char resolved[PATH_MAX]) {
    for (Str known = path; known.length < PATH_MAX; known = location_folder(known)) {
        char text[PATH_MAX];
        *(char *)mempcpy(text, known.data, known.length) = '\0';
        if (realpath(known.length ? text : ".", resolved)) {
            Str missing = str_slice(path, known.length, path.length);
            size_t length = strlen(resolved), room = PATH_MAX - length;
            bool lacks_slash = missing.length && *missing.data != '/' && length > 1;
            return (size_t)snprintf(resolved + length, room, "%s%.*s", lacks_slash ? "/" : "",
                                    STR_ARGS(missing)) < room;
        }
        if (location_folder(known).length == known.length) {
            break;
        }
    }
    return false;
}

static bool path_is_under(Str path, Str root) {
    char resolved[PATH_MAX];
    return resolve(path, resolved) && is_under(str_from(resolved), root);
}

// A way in that first climbs out of a folder elsewhere would show whether that folder exists.
static bool path_stays_under(Str path, const Prefix *prefix) {
    size_t trusted = is_under(path, prefix->written) ? prefix->written.length : 0;
    bool has_descended = false;
    Str rest = str_slice(path, trusted, path.length);
    for (Str segment; str_split(&rest, '/', &segment);) {
        bool climbs = str_is(segment, "..");
        if (climbs && has_descended &&
            !path_is_under((Str){path.data, (size_t)(segment.data - path.data)},
                           prefix->resolved)) {
            return false;
        }
        has_descended |= !climbs && !str_is(segment, ".");
    }
    return path_is_under(path, prefix->resolved);
}

// ---- URLs

// Servers differ in how often they undo percent-encoding, so any depth of it counts.
static char take_decoded(Str *text) {
    static const char *const codes[] = {"2e", "2f", "5c", "3b"};
    size_t at = 1;
    char taken = text->data[0];
    while (taken == '%' && at + 2 <= text->length) {
        Str code = str_slice(*text, at, at + 2);
        for (size_t i = 0; i < COUNT_OF(codes); i++) {
            taken = str_is(code, codes[i]) ? "./\\;"[i] : taken;
        }
        if (taken == '%' && !str_is(code, "25")) {
            break;
        }
        at += 2;
    }
    *text = str_slice(*text, at, text->length);
    return taken;
}

// Whether some server would take a segment for "..".
static bool url_climbs(Str path) {
    int dots = 0; // that the segment consists of so far; else negative
    while (path.length) {
        char next = take_decoded(&path);
        if (dots == 2 && strchr("/\\;", next)) {
            return true;
        }
        dots = next == '/' || next == '\\' ? 0 : next == '.' && dots >= 0 ? dots + 1 : -1;
    }
    return dots == 2;
}

// ---- Prefixes

// To a service such as es+https, what follows a `?` is more of the name: `logs?,secrets` is a list.
static Str url_as_checked(Str url) {
    Str scheme = location_scheme(url);
    return str_contains(scheme, '+') ? url : location_without_query(url);
}

static bool prefix_permits(const Access *self, const char *location) {
    const Prefix *prefix = (const Prefix *)self;
    Str path, url = url_as_checked(str_from(location));
    bool permitted =
        location_is_local(str_from(location), &path)
            ? prefix->resolved.length && !str_is(path, "-") && path_stays_under(path, prefix)
            : location_scheme(prefix->written).length && is_under(url, prefix->written) &&
                  !url_climbs(url);
    return permitted || (prefix->outer && prefix->outer->permits(prefix->outer, location));
}

static Str without_last_slashes(Str text) {
    while (text.length > 1 && str_ends_with(text, STR("/")) && !str_ends_with(text, STR("://"))) {
        text.length--;
    }
    return text;
}

Status access_extend(const Access *outer, Str text, Arena *arena, const Access **access) {
    Prefix *prefix;
    TRY_ALLOC(prefix = ARENA_NEW(arena, Prefix));
    *prefix = (Prefix){.access.permits = prefix_permits, .outer = outer};
    bool is_local = location_is_local(text, &text);
    text = without_last_slashes(text);
    TRY(arena_copy_str(arena, is_local ? text : location_without_query(text), &prefix->written));
    char resolved[PATH_MAX];
    if (is_local && resolve(text, resolved)) {
        TRY(arena_copy_str(arena, str_from(resolved), &prefix->resolved));
    }
    *access = &prefix->access;
    return STATUS_OK;
}

bool access_path_below(Str root, Str location, Str *path) {
    char wanted[PATH_MAX], found[PATH_MAX];
    bool is_local = location_is_local(root, &root);
    if (is_local != location_is_local(location, &location) ||
        (is_local && !resolve(root, wanted))) {
        return false;
    }
    root = without_last_slashes(root);
    for (Str start = location;; start = location_folder(start)) {
        if (str_equal(start, root) ||
            (is_local && resolve(start, found) && strcmp(found, wanted) == 0)) {
            *path = str_slice(location, start.length, location.length);
            str_take_prefix(path, STR("/"));
            return true;
        }
        if (str_is(location_name(start), "..") || location_folder(start).length == start.length) {
            return false;
        }
    }
}

static bool permit_nothing(UNUSED const Access *self, UNUSED const char *location) {
    return false;
}

const Access *access_to_nothing(void) {
    static const Access nothing = {permit_nothing};
    return &nothing;
}

// ---- Stores

typedef struct {
    Store store;
    Store *inner;
    const Access *access;
} GuardedStore;

static Status guarded_stat(Store *self, const char *location, Arena *arena, ObjectInfo *info,
                           bool *exists, Error *error) {
    GuardedStore *store = (GuardedStore *)self;
    TRY(access_check(store->access, location, error));
    return store->inner->stat(store->inner, location, arena, info, exists, error);
}

static Status guarded_list(Store *self, const char *folder, Str prefix, Arena *arena,
                           ObjectList *objects, Error *error) {
    GuardedStore *store = (GuardedStore *)self;
    TRY(access_check(store->access, folder, error));
    return store->inner->list(store->inner, folder, prefix, arena, objects, error);
}

static Status guarded_list_tree(Store *self, const char *folder, Str prefix, Arena *arena,
                                ObjectList *objects, bool *listed, Error *error) {
    GuardedStore *store = (GuardedStore *)self;
    TRY(access_check(store->access, folder, error));
    return store->inner->list_tree(store->inner, folder, prefix, arena, objects, listed, error);
}

static Status guarded_open(Store *self, const ObjectInfo *info, InputFile **file, Error *error) {
    GuardedStore *store = (GuardedStore *)self;
    TRY(access_check(store->access, info->location, error));
    return store->inner->open(store->inner, info, file, error);
}

static void guarded_borrow_from(Store *self, Lender *lender) {
    Store *inner = ((GuardedStore *)self)->inner;
    inner->borrow_from(inner, lender);
}

Status access_guard_store(const Access *access, Store *store, Arena *arena, Store **guarded) {
    GuardedStore *guard;
    TRY_ALLOC(guard = ARENA_NEW(arena, GuardedStore));
    *guard =
        (GuardedStore){.store = {.concurrency = store->concurrency,
                                 .stat = guarded_stat,
                                 .list = guarded_list,
                                 .list_tree = store->list_tree ? guarded_list_tree : NULL,
                                 .open = guarded_open,
                                 .borrow_from = store->borrow_from ? guarded_borrow_from : NULL},
                       .inner = store,
                       .access = access};
    *guarded = &guard->store;
    return STATUS_OK;
}

// ---- Options

Status access_check_options(const Options *given, const char *const *options,
                            const char *const *harmless, Error *error) {
    for (size_t i = 0; i < given->count; i++) {
        const char *key = given->items[i].key;
        if (name_is_listed(key, options) && !name_is_listed(key, harmless)) {
            return FAIL(error, STATUS_DENIED,
                        "option [%s] is not allowed here: only the server's catalog can set it",
                        key);
        }
    }
    return STATUS_OK;
}
