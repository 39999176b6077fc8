#include "source/own_files.h"

#include "source/access.h"
#include "source/glob.h"
#include "source/listing.h"
#include "source/location.h"
#include "source/registry.h"

// One name of a resource's comma list.
typedef struct {
    Str root;    // the folder before its first wildcard or brace, or else itself
    Str pattern; // what follows that folder
} Entry;

// A file that stands for a table lies in a folder of that table.
static Status read_entry(const Dataset *dataset, Str item, Arena *arena, Entry *entry,
                         Error *error) {
    item = location_without_query(str_trim(item));
    Str base = location_take_base(&item, dataset->definition->base);
    Str literal = str_slice(item, 0, glob_literal_length(item));
    const char *brace = memchr(literal.data, '{', literal.length);
    literal.length = brace ? (size_t)(brace - literal.data) : literal.length;
    bool is_glob = literal.length < item.length;
    const char *path;
    TRY_ALLOC(path = location_join(base, is_glob ? location_folder(literal) : item, arena));
    *entry = (Entry){.root = str_from(path)};
    if (is_glob) {
        entry->pattern =
            str_slice(item, literal.length - location_name(literal).length, item.length);
        return STATUS_OK;
    }
    const SourceFactory *table = NULL;
    TRY(registry_find_table(dataset->registry, (TableClue){.file_name = entry->root}, &table,
                            error));
    entry->root = table ? location_folder(location_folder(entry->root)) : entry->root;
    return STATUS_OK;
}

Status own_files_permit(Dataset *dataset, Error *error) {
    dataset->access = dataset->config.context->access;
    Str rest = dataset->definition->resource;
    for (Str item; dataset->access && rest.length && glob_split_list(&rest, &item);) {
        Entry entry;
        TRY(read_entry(dataset, item, &dataset->arena, &entry, error));
        TRY(access_extend(dataset->access, entry.root, &dataset->arena, &dataset->access));
    }
    return STATUS_OK;
}

// Drops the locations that the entry stands for.
static Status strike_off(Entry entry, StrList *locations, Arena *arena, Error *error) {
    StrList patterns = {0};
    TRY(entry.pattern.length ? glob_expand_braces(entry.pattern, arena, &patterns, error)
                             : STATUS_OK);
    size_t kept = 0;
    for (size_t i = 0; i < locations->count; i++) {
        Str location = locations->items[i], path;
        bool is_below = access_path_below(entry.root, location, &path);
        bool matches = is_below && (!entry.pattern.length || str_equal(entry.pattern, path));
        for (size_t k = 0; is_below && !matches && k < patterns.count; k++) {
            TRY(listing_matches(patterns.items[k], path, arena->budget, &matches, error));
        }
        locations->items[kept] = location;
        kept += !matches;
    }
    locations->count = kept;
    return STATUS_OK;
}

Status own_files_include(const Dataset *dataset, const StrList *locations, Arena *arena,
                         bool *includes, Error *error) {
    StrList left = {0};
    Str rest = dataset->definition->resource;
    for (size_t i = 0; i < locations->count; i++) {
        Str location = locations->items[i];
        TRY(str_equal(location, rest) ? STATUS_OK : LIST_PUSH(arena, &left, location));
    }
    for (Str item; left.count && rest.length && glob_split_list(&rest, &item);) {
        Entry entry;
        TRY(read_entry(dataset, item, arena, &entry, error));
        TRY(strike_off(entry, &left, arena, error));
    }
    *includes = !left.count;
    return STATUS_OK;
}
