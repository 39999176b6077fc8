// Tables that are named by their folder or by a metadata file.
#include <inttypes.h>

#include "base/number.h"
#include "tables/iceberg/inflate.h"
#include "tables/iceberg/source.h"

#define METADATA_FOLDER "/metadata"
#define HINT_NAME "version-hint.text"

static const char *const suffixes[] = {".metadata.json", ".gz.metadata.json", ".metadata.json.gz"};

static bool is_metadata(Str location) {
    return str_ends_with(location, STR(".json")) || str_ends_with(location, STR(".json.gz"));
}

static Str last_segment(Str location) {
    const char *slash = memrchr(location.data, '/', location.length);
    return str_slice(location, slash ? (size_t)(slash - location.data) + 1 : 0, location.length);
}

// ---- The latest metadata in a folder

typedef struct {
    Table *table;
    Store *store;
    const char *location;
    Error *error;
} Folder;

// Of v12.metadata.json or 00012-<uuid>.metadata.json; -1 for any other name.
static int64_t version_of(const char *location) {
    Str name = last_segment(str_from(location));
    const char *digits = name.data + (*name.data == 'v');
    size_t length = strspn(digits, "0123456789");
    int64_t version;
    return is_metadata(name) && strstr(digits, suffixes[0]) &&
                   digits[length] == (*name.data == 'v' ? '.' : '-') &&
                   parse_int64((Str){digits, length}, &version)
               ? version
               : -1;
}

// Leaves `*found` alone unless the file exists.
static Status probe(const Folder *folder, const char *stem, const char *suffix, ObjectInfo *found) {
    Arena *arena = &folder->table->arena;
    const char *location;
    TRY_ALLOC(location =
                  stem ? arena_printf(arena, "%s/%s%s", folder->location, stem, suffix) : NULL);
    ObjectInfo info;
    bool exists;
    TRY(folder->store->stat(folder->store, location, arena, &info, &exists, folder->error));
    *found = exists ? info : *found;
    return STATUS_OK;
}

static Status probe_suffixes(const Folder *folder, const char *stem, ObjectInfo *found) {
    *found = (ObjectInfo){0};
    for (size_t i = 0; i < COUNT_OF(suffixes) && !found->location; i++) {
        TRY(probe(folder, stem, suffixes[i], found));
    }
    return STATUS_OK;
}

// The hint is a file's name, or a number that later commits may have left behind.
static Status follow_hint(const Folder *folder, ObjectInfo *latest) {
    Arena *arena = &folder->table->arena;
    ObjectInfo file = *latest = (ObjectInfo){0};
    TRY(probe(folder, HINT_NAME, "", &file));
    if (!file.location) {
        return STATUS_OK;
    }
    Str hint;
    TRY(storage_read(&folder->table->storage, str_from(file.location), file.size, arena, &hint,
                     folder->error));
    hint = str_trim(hint);
    int64_t version;
    if (!parse_int64(hint, &version)) {
        return probe_suffixes(folder, arena_c_string(arena, last_segment(hint)), latest);
    }
    for (; version < INT64_MAX; version++) {
        TRY(context_check(folder->table->context));
        TRY(probe_suffixes(folder, arena_printf(arena, "v%" PRId64, version), &file));
        if (!file.location) {
            break;
        }
        *latest = file;
    }
    return STATUS_OK;
}

// The hint is needed only where the listing does not decide: on a web server, or after a failed
// commit has left a second file with the highest number.
static Status find_latest(const Folder *folder, ObjectInfo *latest) {
    ObjectList objects = {0};
    Error unlisted = {0};
    Status listing = folder->store->list(folder->store, folder->location, STR_EMPTY,
                                         &folder->table->arena, &objects, &unlisted);
    int64_t highest = -1;
    size_t rivals = 0;
    for (size_t i = 0; !listing && i < objects.count; i++) {
        int64_t version = version_of(objects.items[i].location);
        rivals += version == highest;
        if (version > highest) {
            highest = version;
            *latest = objects.items[i];
            rivals = 0;
        }
    }
    if (highest >= 0 && !rivals) {
        return STATUS_OK;
    }
    TRY(follow_hint(folder, latest));
    if (latest->location && version_of(latest->location) >= highest) {
        return STATUS_OK;
    }
    if (listing) {
        *folder->error = unlisted;
        return listing;
    }
    return highest < 0 ? FAIL(folder->error, STATUS_BAD_QUERY,
                              "its metadata folder has no numbered metadata file; name one")
                       : FAIL(folder->error, STATUS_BAD_QUERY,
                              "several metadata files have the version %" PRId64
                              "; name the one that was committed, or use the table's catalog",
                              highest);
}

static Status find_viewed(const Folder *folder, ObjectInfo *viewed) {
    Table *table = folder->table;
    viewed->size = COUNT_UNKNOWN;
    TRY_ALLOC(viewed->location = arena_printf(&table->arena, "%s/%s", folder->location,
                                              table->view.metadata_name));
    return STATUS_OK;
}

// ---- The metadata file

static Status parse_metadata(Table *table, Str location, int64_t size, Error *error) {
    Arena scratch = {.budget = table->arena.budget};
    Buffer inflated = {.budget = table->arena.budget};
    Str text;
    Status status = storage_read(&table->storage, location, size, &scratch, &text, error);
    if (!status && str_starts_with(text, STR("\x1F\x8B"))) {
        status = inflate_whole(CODEC_GZIP, text, &inflated, error);
        text = buffer_str(&inflated);
    }
    status = status ? status : json_tree_parse(text, &table->arena, &table->metadata, error);
    buffer_free(&inflated);
    arena_free(&scratch);
    return status ? status : table_interpret(table, error);
}

// The table lies around its metadata folder, wherever it once was; unless it keeps that elsewhere.
static void find_root(Table *table, Str file) {
    const json_t *properties = json_object_get(table->metadata, "properties");
    Str recorded = json_str_at(table->metadata, "location");
    Str custom = json_str_at(properties, "write.metadata.path");
    Str folder = str_slice(file, 0, file.length - last_segment(file).length);
    bool is_elsewhere = custom.length && !str_starts_with(custom, recorded);
    if (!is_elsewhere && str_ends_with(folder, STR(METADATA_FOLDER "/"))) {
        table->storage.recorded_root = recorded;
        table->storage.actual_root =
            str_slice(folder, 0, folder.length - strlen(METADATA_FOLDER "/"));
    }
}

// Metadata can name files on any web server, but the token is for the one that the user named.
static Status confine_token(Table *table, const char *location) {
    const Options *options = &table->storage.config->options;
    if (!options_get(options, "bearer_token")) {
        return STATUS_OK;
    }
    Grant elsewhere = {.prefix = STR_EMPTY};
    for (size_t i = 0; i < options->count; i++) {
        if (strcmp(options->items[i].key, "bearer_token") != 0) {
            TRY(LIST_PUSH(&table->arena, &elsewhere.options, options->items[i]));
        }
    }
    TRY(LIST_PUSH(&table->arena, &table->storage.grants, elsewhere));
    if (!is_on_web(str_from(location))) {
        return STATUS_OK;
    }
    const char *host = strstr(location, "://") + strlen("://"), *origin;
    int length = (int)(host + strcspn(host, "/") - location);
    TRY_ALLOC(origin = arena_printf(&table->arena, "%.*s/", length, location));
    Grant own = {.prefix = str_from(origin), .options = *options};
    return LIST_PUSH(&table->arena, &table->storage.grants, own);
}

static Status find_table(Table *table, const char *location, Error *error) {
    TRY(confine_token(table, location));
    Str path = str_from(location);
    path.length = is_on_web(path) ? strcspn(location, "?") : path.length;
    bool is_relative = *location != '/' && !strstr(location, "://");
    if (is_relative && str_starts_with(path, STR("metadata/"))) {
        TRY_ALLOC(location = arena_printf(&table->arena, "./%s", location));
        path = str_from(location);
    }
    if (is_metadata(path)) {
        TRY(parse_metadata(table, str_from(location), COUNT_UNKNOWN, error));
    } else {
        Folder folder = {.table = table, .error = error};
        const char *name;
        path.length -= str_ends_with(path, STR("/"));
        TRY_ALLOC(name = arena_printf(&table->arena, "%.*s" METADATA_FOLDER, STR_ARGS(path)));
        TRY(storage_resolve(&table->storage, str_from(name), &table->arena, &folder.location,
                            &folder.store, error));
        ObjectInfo latest = {0};
        TRY((table->chosen ? find_viewed : find_latest)(&folder, &latest));
        path = str_from(latest.location);
        table->view.metadata_name = last_segment(path).data;
        TRY(error_prefix(error, parse_metadata(table, path, latest.size, error), "%s",
                         last_segment(path).data));
    }
    find_root(table, path);
    return STATUS_OK;
}

static Status open_table(const SourceConfig *config, const char *location, Source **source,
                         Error *error) {
    return source_open(config, location, NULL, find_table, source, error);
}

static Status reopen_table(const SourceConfig *config, const char *location,
                           const Division *division, Source **source, Error *error) {
    return source_open(config, location, division, find_table, source, error);
}

static const SourceFactory by_location = {
    .name = "iceberg",
    .schemes = (const char *const[]){NULL},
    .options = (const char *const[]){TABLE_OPTIONS, NULL},
    .harmless_options = (const char *const[]){TABLE_OPTIONS, NULL},
    .open = open_table,
    .reopen = reopen_table,
};

ESQLAKE_PLUGIN = {.abi = ESQLAKE_PLUGIN_ABI,
                  .sources = (const SourceFactory *const[]){&by_location, NULL}};
