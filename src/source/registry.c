#include "source/registry.h"

#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

#include "base/text_file.h"
#include "source/local_store.h"
#include "source/location.h"

typedef struct {
    const char *path;
    const Plugin *plugin; // once loaded
} Library;

// A format, a table or a scheme.
typedef struct {
    Str name;
    Library *library;
    StrList extensions;
    StrList compressions;
    bool is_table;
    Str marker;
} Offer;

typedef LIST(Offer) OfferList;

struct Registry {
    Arena arena;
    const char *folders;
    pthread_mutex_t lock; // for reading the manifests and for loading
    bool manifests_read;
    OfferList formats;
    OfferList schemes;
};

Status registry_create(const char *folders, Registry **registry) {
    Arena arena = {0};
    TRY_ALLOC(arena.budget = budget_create(SIZE_MAX));
    const char *copy = arena_c_string(&arena, str_from(folders));
    *registry = copy ? ARENA_NEW(&arena, Registry) : NULL;
    if (!*registry) {
        arena_free(&arena);
        budget_destroy(arena.budget);
        return STATUS_NO_MEMORY;
    }
    **registry = (Registry){.arena = arena, .folders = copy, .lock = PTHREAD_MUTEX_INITIALIZER};
    return STATUS_OK;
}

// Plugins stay loaded: results may still point into them.
void registry_destroy(Registry *registry) {
    if (registry) {
        Arena arena = registry->arena;
        Budget *budget = arena.budget;
        arena_free(&arena);
        budget_destroy(budget);
    }
}

// ---- Manifests

static Status add_word(Registry *registry, Library *library, Str key, Str word) {
    Arena *arena = &registry->arena;
    OfferList *formats = &registry->formats;
    bool is_table = str_is(key, "tables");
    if (is_table || str_is(key, "formats")) {
        return LIST_PUSH(arena, formats,
                         (Offer){.name = word, .library = library, .is_table = is_table});
    }
    if (str_is(key, "schemes")) {
        return LIST_PUSH(arena, &registry->schemes, (Offer){.name = word, .library = library});
    }
    Offer *format = formats->count ? &formats->items[formats->count - 1] : NULL;
    if (!format || format->library != library) {
        return STATUS_OK;
    }
    if (str_is(key, "marker")) {
        format->marker = word;
    }
    if (str_is(key, "extensions")) {
        return LIST_PUSH(arena, &format->extensions, word);
    }
    return str_is(key, "compressions") ? LIST_PUSH(arena, &format->compressions, word) : STATUS_OK;
}

static Status read_manifest(Registry *registry, const char *path, Error *error) {
    Arena *arena = &registry->arena;
    Str text;
    TRY(error_prefix(error, text_file_read_trimmed(path, arena, &text, error), "cannot read %s",
                     path));

    Library *library;
    int stem_length = (int)(strrchr(path, '.') - path);
    TRY_ALLOC(library = ARENA_NEW(arena, Library));
    TRY_ALLOC(library->path = arena_printf(arena, "%.*s.so", stem_length, path));
    for (Str line, key; str_split(&text, '\n', &line) && str_split(&line, '=', &key);) {
        for (Str word; str_split(&line, ' ', &word);) {
            if (word.length) {
                TRY(add_word(registry, library, str_trim(key), str_trim(word)));
            }
        }
    }
    return STATUS_OK;
}

static Status read_folder(Registry *registry, Str folder, Error *error) {
    const char *path;
    TRY_ALLOC(path = arena_c_string(&registry->arena, folder));
    DIR *entries = opendir(path);
    if (!entries) {
        TRY_ALLOC(errno != ENOMEM);
        bool absent = errno == ENOENT || errno == ENOTDIR;
        return absent ? STATUS_OK : FAIL(error, STATUS_IO, "cannot list %s: %m", path);
    }
    Status status = STATUS_OK;
    for (const struct dirent *entry; !status && (entry = readdir(entries));) {
        Str name = str_from(entry->d_name);
        if (str_ends_with(name, STR(".plugin"))) {
            const char *manifest = location_join(folder, name, &registry->arena);
            status = manifest ? read_manifest(registry, manifest, error) : STATUS_NO_MEMORY;
        }
    }
    closedir(entries);
    return status;
}

// After this has succeeded, the offers never change.
static Status read_manifests(Registry *registry, Error *error) {
    Status status = STATUS_OK;
    pthread_mutex_lock(&registry->lock);
    if (!registry->manifests_read) {
        registry->formats.count = registry->schemes.count = 0;
        Str rest = str_from(registry->folders);
        for (Str folder; !status && str_split(&rest, ':', &folder);) {
            status = read_folder(registry, folder, error);
        }
        registry->manifests_read = !status;
    }
    pthread_mutex_unlock(&registry->lock);
    return status;
}

// ---- Loading

static Status load_library(Library *library, Error *error) {
    void *handle = dlopen(library->path, RTLD_LAZY | RTLD_LOCAL);
    const Plugin *plugin = handle ? dlsym(handle, "esqlake_plugin") : NULL;
    if (!plugin) {
        return FAIL(error, STATUS_IO, "cannot load a plugin: %s", dlerror());
    }
    if (plugin->abi != ESQLAKE_PLUGIN_ABI) {
        return FAIL(error, STATUS_IO, "%s was built for plugin interface %d, not %d", library->path,
                    plugin->abi, ESQLAKE_PLUGIN_ABI);
    }
    library->plugin = plugin;
    return STATUS_OK;
}

static Status load(Registry *registry, const Offer *offer, const Plugin **plugin, Error *error) {
    pthread_mutex_lock(&registry->lock);
    Status status = offer->library->plugin ? STATUS_OK : load_library(offer->library, error);
    *plugin = offer->library->plugin;
    pthread_mutex_unlock(&registry->lock);
    return status;
}

static Status broken_promise(const Offer *offer, Error *error) {
    return FAIL(error, STATUS_IO, "%s lacks [%.*s], which its manifest offers",
                offer->library->path, STR_ARGS(offer->name));
}

static Status load_format(Registry *registry, const Offer *offer, const FormatReader **format,
                          Error *error) {
    const Plugin *plugin;
    TRY(load(registry, offer, &plugin, error));
    for (const FormatReader *const *each = plugin->formats; each && *each; each++) {
        if (str_is(offer->name, (*each)->name)) {
            *format = *each;
            return STATUS_OK;
        }
    }
    return broken_promise(offer, error);
}

// ---- Look-ups

// Takes the suffix off `*name`, ignoring case.
static bool take_suffix(Str *name, Str suffix) {
    if (name->length < suffix.length ||
        !str_equal_any_case(str_slice(*name, name->length - suffix.length, name->length), suffix)) {
        return false;
    }
    name->length -= suffix.length;
    return true;
}

static bool take_any_suffix(Str *name, const StrList *suffixes) {
    for (size_t i = 0; i < suffixes->count; i++) {
        if (take_suffix(name, suffixes->items[i])) {
            return true;
        }
    }
    return false;
}

static const Offer *find_offer(const OfferList *offers, Str name) {
    for (size_t i = 0; i < offers->count; i++) {
        if (str_equal_any_case(name, offers->items[i].name)) {
            return &offers->items[i];
        }
    }
    return NULL;
}

static Status refuse_format(const Registry *registry, const char *problem, Error *error) {
    char names[256] = "";
    for (size_t i = 0; i < registry->formats.count; i++) {
        size_t used = strlen(names);
        snprintf(names + used, sizeof names - used, "%s%.*s", i ? ", " : "",
                 STR_ARGS(registry->formats.items[i].name));
    }
    if (!*names) {
        return FAIL(error, STATUS_IO, "there is no format plugin in %s", registry->folders);
    }
    return FAIL(error, STATUS_BAD_QUERY, "%s; the option [format] takes one of: %s", problem,
                names);
}

Status registry_format_named(Registry *registry, Str name, const FormatReader **format,
                             Error *error) {
    TRY(read_manifests(registry, error));
    const Offer *offer = find_offer(&registry->formats, name);
    if (!offer) {
        char problem[128];
        snprintf(problem, sizeof problem, "unknown format [%.*s]", STR_ARGS(name));
        return refuse_format(registry, problem, error);
    }
    return load_format(registry, offer, format, error);
}

Status registry_format_of_file(Registry *registry, Str file_name, const FormatReader **format,
                               Error *error) {
    TRY(read_manifests(registry, error));
    for (size_t i = 0; i < registry->formats.count; i++) {
        const Offer *offer = &registry->formats.items[i];
        Str name = file_name;
        take_any_suffix(&name, &offer->compressions);
        if (!offer->is_table && take_any_suffix(&name, &offer->extensions)) {
            return load_format(registry, offer, format, error);
        }
    }
    return refuse_format(registry, "its name does not tell its format", error);
}

Status registry_has_marker(Registry *registry, Str name, bool *has, Error *error) {
    TRY(read_manifests(registry, error));
    *has = false;
    for (size_t i = 0; name.length && i < registry->formats.count; i++) {
        *has |= str_equal(registry->formats.items[i].marker, name);
    }
    return STATUS_OK;
}

static bool claims(const Offer *table, TableClue clue) {
    if (clue.format.length) {
        return str_equal_any_case(clue.format, table->name);
    }
    return (!clue.marker.length || str_equal(clue.marker, table->marker)) &&
           take_any_suffix(&clue.file_name, &table->extensions);
}

Status registry_find_table(Registry *registry, TableClue clue, const SourceFactory **factory,
                           Error *error) {
    *factory = NULL;
    TRY(read_manifests(registry, error));
    for (size_t i = 0; i < registry->formats.count; i++) {
        const Offer *offer = &registry->formats.items[i];
        if (!offer->is_table || !claims(offer, clue)) {
            continue;
        }
        const Plugin *plugin;
        TRY(load(registry, offer, &plugin, error));
        for (const SourceFactory *const *each = plugin->sources; each && *each; each++) {
            *factory = (*each)->name && str_is(offer->name, (*each)->name) ? *each : *factory;
        }
        return *factory ? STATUS_OK : broken_promise(offer, error);
    }
    return STATUS_OK;
}

Status registry_find_writer(Registry *registry, const char *format, const FormatWriter **writer,
                            Error *error) {
    *writer = NULL;
    TRY(read_manifests(registry, error));
    const Offer *offer = find_offer(&registry->formats, str_from(format));
    if (!offer) {
        return STATUS_OK;
    }
    const Plugin *plugin;
    TRY(load(registry, offer, &plugin, error));
    for (const FormatWriter *const *each = plugin->writers; each && *each; each++) {
        *writer = str_is(offer->name, (*each)->name) ? *each : *writer;
    }
    return STATUS_OK;
}

Status registry_scheme(Registry *registry, Str scheme, const StorageProvider **storage,
                       const SourceFactory **factory, Error *error) {
    *storage = NULL;
    *factory = NULL;
    if (str_is_any(scheme, local_storage.schemes)) {
        *storage = &local_storage;
        return STATUS_OK;
    }
    TRY(read_manifests(registry, error));
    const Offer *offer = find_offer(&registry->schemes, scheme);
    if (!offer) {
        return FAIL(error, STATUS_BAD_QUERY, "no plugin offers the scheme [%.*s]",
                    STR_ARGS(scheme));
    }
    const Plugin *plugin;
    TRY(load(registry, offer, &plugin, error));
    for (const StorageProvider *const *each = plugin->storage; each && *each; each++) {
        if (str_is_any(scheme, (*each)->schemes)) {
            *storage = *each;
            return STATUS_OK;
        }
    }
    for (const SourceFactory *const *each = plugin->sources; each && *each; each++) {
        if (str_is_any(scheme, (*each)->schemes)) {
            *factory = *each;
            return STATUS_OK;
        }
    }
    return broken_promise(offer, error);
}

Status registry_index_factory(Registry *registry, const SourceFactory **factory, Error *error) {
    const StorageProvider *storage;
    TRY(registry_scheme(registry, STR("es+http"), &storage, factory, error));
    return *factory ? STATUS_OK : FAIL(error, STATUS_BAD_QUERY, "no plugin reads indices");
}
