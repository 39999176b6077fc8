#include "source/listing.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "source/glob.h"
#include "source/location.h"

enum {
    MAX_SEGMENTS = 60,
    LOCAL_FOLDERS_PER_TASK = 16,
};

// Bit i says that segment i may match next.
typedef uint64_t Positions;

typedef struct {
    const char *location;
    Positions positions;
} Folder;

typedef LIST(Folder) FolderList;

// What one task found.
typedef struct {
    Arena arena;
    ObjectList files;
    FolderList folders;
} Harvest;

typedef struct {
    const char *pattern;
    bool only_folders;
} Exclusion;

typedef struct {
    const Listing *listing;
    LIST(Exclusion) exclusions;
    // After the pattern's own segments come `**` and `*`, for the contents of a matched folder.
    const char *segments[MAX_SEGMENTS + 2];
    size_t segment_count;
    FolderList frontier;
    size_t depth;
    size_t folders_per_task;
    Harvest *harvests;
} Walk;

static Positions position(size_t segment) {
    assert(segment <= MAX_SEGMENTS + 2);
    return (Positions)1 << segment;
}

static bool is_any_depth(const char *segment) {
    return strcmp(segment, "**") == 0;
}

// `**` may match no folder at all.
static Positions skip_any_depth(const Walk *walk, Positions positions) {
    for (size_t i = 0; i <= walk->segment_count; i++) {
        if ((positions & position(i)) && is_any_depth(walk->segments[i])) {
            positions |= position(i + 1);
        }
    }
    return positions;
}

// Names like _SUCCESS, _temporary, .crc files and Hadoop's marks of folders are bookkeeping, but
// _key=1 is a partition.
static bool is_excluded(const Walk *walk, const char *name, bool is_folder, const char *segment) {
    if (!walk->listing->exclusions) {
        bool hidden = *name == '.' || (*name == '_' && !(is_folder && strchr(name, '=')));
        return (hidden && *segment != *name) || str_ends_with(str_from(name), STR("_$folder$"));
    }
    for (size_t i = 0; i < walk->exclusions.count; i++) {
        Exclusion exclusion = walk->exclusions.items[i];
        if ((is_folder || !exclusion.only_folders) && glob_matches(exclusion.pattern, name)) {
            return true;
        }
    }
    return false;
}

// The positions after one name.
static Positions advance(const Walk *walk, Positions positions, const char *name, bool is_folder) {
    Positions next = 0;
    for (size_t i = 0; i < walk->segment_count + 2; i++) {
        const char *segment = walk->segments[i];
        if (!(positions & position(i)) || is_excluded(walk, name, is_folder, segment)) {
            continue;
        }
        if (is_any_depth(segment)) {
            next |= is_folder ? position(i) : 0;
        } else if (glob_matches(segment, name)) {
            next |= position(i + 1);
        }
    }
    return is_folder ? skip_any_depth(walk, next & ~position(walk->segment_count + 2)) : next;
}

static bool is_match(const Walk *walk, Positions after_file) {
    return after_file & (position(walk->segment_count) | position(walk->segment_count + 2));
}

static bool is_table_log(const Walk *walk, const char *folder) {
    return !walk->listing->exclusions &&
           (strcmp(folder, "_delta_log") == 0 || strcmp(folder, ".hoodie") == 0);
}

#define READ_ALL_ADVICE "\"file_exclusions\": \"_*,.*\" reads every file all the same"

// Such a table's folder keeps files that later commits have replaced, and only its log tells which.
static Status refuse_table(const char *kind, Error *error) {
    return FAIL(
        error, STATUS_BAD_QUERY,
        "%s tables are not supported, and their files may hold replaced rows; " READ_ALL_ADVICE,
        kind);
}

// Hive numbers these folders by transaction, padded to seven digits.
static Status check_not_transactional(const Walk *walk, Str folder, Error *error) {
    bool supersedes =
        !walk->listing->exclusions &&
        (str_take_prefix(&folder, STR("delete_delta_")) || str_take_prefix(&folder, STR("base_")));
    return supersedes && *folder.data == '0' && strspn(folder.data, "0123456789") == 7
               ? refuse_table("Hive ACID", error)
               : STATUS_OK;
}

// A search at any depth that passes over a table's later metadata is after its data files.
static Status check_not_iceberg(const Walk *walk, Positions positions, Str file, Error *error) {
    if (walk->listing->exclusions || !str_ends_with(file, STR(".metadata.json")) ||
        !str_equal(location_name(location_folder(file)), STR("metadata"))) {
        return STATUS_OK;
    }
    bool searches = false;
    for (size_t i = 0; i < walk->segment_count; i++) {
        searches |= (positions & position(i)) && is_any_depth(walk->segments[i]);
    }
    const char *name = location_name(file).data;
    return searches && strtoul(name + (*name == 'v'), NULL, 10) > 1
               ? FAIL(error, STATUS_BAD_QUERY,
                      "this belongs to an Iceberg table, whose files may hold replaced rows; name "
                      "the table's folder without a wildcard, or " READ_ALL_ADVICE)
               : STATUS_OK;
}

static Status check_log_entry(const char *log, const char *entry, Error *error) {
    bool is_delta = *log == '_';
    if (is_delta && !isdigit((unsigned char)entry[strspn(entry, "0")])) {
        return STATUS_OK; // the first commit, or none
    }
    return refuse_table(is_delta ? "Delta Lake" : "Hudi", error);
}

static Status check_log(const Walk *walk, const char *folder, Arena *arena, Error *error) {
    Store *store = walk->listing->store;
    ObjectList entries = {0};
    TRY(store->list(store, folder, STR_EMPTY, arena, &entries, error));
    for (size_t i = 0; i < entries.count; i++) {
        TRY(check_log_entry(location_name(str_from(folder)).data,
                            location_name(str_from(entries.items[i].location)).data, error));
    }
    return STATUS_OK;
}

static Status sift(const Walk *walk, Positions positions, const ObjectInfo *object,
                   Harvest *harvest, Error *error) {
    const char *name = location_name(str_from(object->location)).data;
    if (object->is_folder && is_table_log(walk, name)) {
        TRY(check_log(walk, object->location, &harvest->arena, error));
    }
    Positions next = advance(walk, positions, name, object->is_folder);
    if (object->is_folder) {
        TRY(next ? check_not_transactional(walk, str_from(name), error) : STATUS_OK);
        return next
                   ? LIST_PUSH(&harvest->arena, &harvest->folders, (Folder){object->location, next})
                   : STATUS_OK;
    }
    return is_match(walk, next)
               ? LIST_PUSH(&harvest->arena, &harvest->files, *object)
               : check_not_iceberg(walk, positions, str_from(object->location), error);
}

// For an object at any depth below the folder.
static Status sift_descendant(const Walk *walk, Folder folder, const ObjectInfo *object,
                              Harvest *harvest, Error *error) {
    Str parent = str_from(folder.location);
    Str rest = str_from(object->location + parent.length + !str_ends_with(parent, STR("/")));
    for (Str name; str_split(&rest, '/', &name) && rest.data;) {
        const char *text;
        TRY_ALLOC(text = arena_c_string(&harvest->arena, name));
        if (folder.positions && is_table_log(walk, text)) {
            TRY(check_log_entry(text, rest.data, error));
        }
        folder.positions = advance(walk, folder.positions, text, true);
        TRY(folder.positions ? check_not_transactional(walk, str_from(text), error) : STATUS_OK);
    }
    return sift(walk, folder.positions, object, harvest, error);
}

// What every name that can match starts with.
static Str common_prefix(const Walk *walk, Positions positions) {
    if (__builtin_popcountll(positions) > 1) {
        return STR_EMPTY;
    }
    Str segment = str_from(walk->segments[__builtin_ctzll(positions)]);
    return str_slice(segment, 0, glob_literal_length(segment));
}

// One listing of a whole tree saves a round trip for each level, unless only the pattern's last
// segment is left. A filter gets the first level to itself, where it rules out most.
static bool wants_tree(const Walk *walk, Positions positions) {
    bool is_last = walk->segment_count && positions == position(walk->segment_count - 1);
    return walk->listing->store->list_tree && !is_last && (walk->depth || !walk->listing->admit);
}

static Status list_folder(const Walk *walk, Folder folder, Harvest *harvest, ObjectList *objects,
                          Error *error) {
    Store *store = walk->listing->store;
    Str prefix = common_prefix(walk, folder.positions);
    bool has_tree = false;
    objects->count = 0;
    if (wants_tree(walk, folder.positions)) {
        TRY(store->list_tree(store, folder.location, prefix, &harvest->arena, objects, &has_tree,
                             error));
    }
    if (!has_tree) {
        TRY(store->list(store, folder.location, prefix, &harvest->arena, objects, error));
    }
    for (size_t i = 0; i < objects->count; i++) {
        TRY(has_tree ? sift_descendant(walk, folder, &objects->items[i], harvest, error)
                     : sift(walk, folder.positions, &objects->items[i], harvest, error));
    }
    return STATUS_OK;
}

static Status list_folders(void *shared, size_t task, Error *error) {
    const Walk *walk = shared;
    Harvest *harvest = &walk->harvests[task];
    ObjectList objects = {0};
    size_t end = MIN((task + 1) * walk->folders_per_task, walk->frontier.count);
    for (size_t i = task * walk->folders_per_task; i < end; i++) {
        TRY(context_check(walk->listing->context));
        Folder folder = walk->frontier.items[i];
        Status status = list_folder(walk, folder, harvest, &objects, error);
        if (status) {
            const char *shown;
            TRY_ALLOC(shown = location_shown(folder.location, &harvest->arena));
            return error_prefix(error, status, "%s", shown);
        }
    }
    return STATUS_OK;
}

static Status gather_harvest(const Listing *listing, const Harvest *harvest, Arena *arena,
                             ObjectList *files, FolderList *folders) {
    for (size_t i = 0; i < harvest->files.count; i++) {
        ObjectInfo file = harvest->files.items[i];
        TRY_ALLOC(file.location = arena_c_string(arena, str_from(file.location)));
        TRY(LIST_PUSH(arena, files, file));
    }
    for (size_t i = 0; i < harvest->folders.count; i++) {
        Folder folder = harvest->folders.items[i];
        TRY_ALLOC(folder.location = arena_c_string(arena, str_from(folder.location)));
        bool admitted = true;
        if (listing->admit) {
            TRY(listing->admit(listing->judge, folder.location, &admitted));
        }
        if (admitted) {
            TRY(LIST_PUSH(arena, folders, folder));
        }
    }
    return STATUS_OK;
}

// Replaces the frontier with the folders in it.
static Status descend(Walk *walk, Arena *arena, ObjectList *files, Error *error) {
    Context *context = walk->listing->context;
    unsigned concurrency = walk->listing->store->concurrency;
    walk->folders_per_task =
        concurrency ? walk->frontier.count / concurrency / 4 + 1 : LOCAL_FOLDERS_PER_TASK;
    size_t tasks = (walk->frontier.count + walk->folders_per_task - 1) / walk->folders_per_task;
    TRY_ALLOC(walk->harvests = ARENA_ARRAY(arena, Harvest, tasks));
    for (size_t i = 0; i < tasks; i++) {
        walk->harvests[i] = (Harvest){.arena.budget = context->budget};
    }
    Status status =
        parallel_for(context, MAX(context->threads, concurrency), tasks, list_folders, walk, error);
    walk->frontier.count = 0;
    for (size_t i = 0; i < tasks; i++) {
        if (!status) {
            status =
                gather_harvest(walk->listing, &walk->harvests[i], arena, files, &walk->frontier);
        }
        arena_free(&walk->harvests[i].arena);
    }
    return status;
}

static Status parse_segments(Walk *walk, Str pattern, Arena *arena, Error *error) {
    walk->segment_count = 0;
    for (Str segment; str_split(&pattern, '/', &segment);) {
        if (walk->segment_count == MAX_SEGMENTS) {
            return FAIL(error, STATUS_BAD_QUERY, "a glob may be at most %d folders deep",
                        MAX_SEGMENTS);
        }
        if (segment.length && !str_is(segment, ".")) {
            TRY_ALLOC(walk->segments[walk->segment_count++] = arena_c_string(arena, segment));
        }
    }
    walk->segments[walk->segment_count] = "**";
    walk->segments[walk->segment_count + 1] = "*";
    return STATUS_OK;
}

// Walks from the last folder that the pattern names outright.
static Status walk_pattern(Walk *walk, Str base, Str pattern, Arena *arena, ObjectList *files,
                           Error *error) {
    Str literal = str_slice(pattern, 0, glob_literal_length(pattern));
    Str root = str_slice(literal, 0, literal.length - location_name(literal).length);
    TRY(parse_segments(walk, str_slice(pattern, root.length, pattern.length), arena, error));
    Folder start = {.positions = skip_any_depth(walk, position(0))};
    TRY_ALLOC(start.location = location_join(base, root, arena));
    TRY(LIST_PUSH(arena, &walk->frontier, start));
    for (walk->depth = 0; walk->frontier.count; walk->depth++) {
        TRY(descend(walk, arena, files, error));
    }
    return STATUS_OK;
}

static Status follow_path(Str pattern, Str path, Arena *arena, bool *matches, Error *error) {
    Walk walk = {.listing = &(Listing){.exclusions = ""}};
    TRY(parse_segments(&walk, pattern, arena, error));
    Positions positions = skip_any_depth(&walk, position(0));
    for (Str segment; positions && str_split(&path, '/', &segment);) {
        const char *name;
        TRY_ALLOC(name = arena_c_string(arena, segment));
        if (segment.length && !str_is(segment, ".")) {
            positions = advance(&walk, positions, name, path.data != NULL);
        }
    }
    *matches = is_match(&walk, positions);
    return STATUS_OK;
}

Status listing_matches(Str pattern, Str path, Budget *budget, bool *matches, Error *error) {
    *matches = false;
    if (!str_starts_with(path, str_slice(pattern, 0, glob_literal_length(pattern)))) {
        return STATUS_OK;
    }
    Arena arena = {.budget = budget};
    Status status = follow_path(pattern, path, &arena, matches, error);
    arena_free(&arena);
    return status;
}

// Paths that are named outright.
typedef struct {
    Store *store;
    Budget *budget;
    ObjectList objects; // the location of one that does not exist becomes NULL
} Lookups;

static Status look_up(void *shared, size_t index, Error *error) {
    Lookups *lookups = shared;
    ObjectInfo *info = &lookups->objects.items[index];
    const char *location = info->location;
    Arena arena = {.budget = lookups->budget};
    bool exists = false;
    Status status = lookups->store->stat(lookups->store, location, &arena, info, &exists, error);
    info->location = exists ? location : NULL;
    if (status) {
        const char *shown = location_shown(location, &arena);
        status = shown ? error_prefix(error, status, "%s", shown) : STATUS_NO_MEMORY;
    }
    arena_free(&arena);
    return status;
}

static Status find_literals(Walk *walk, Str base, const Str *paths, size_t count, Arena *arena,
                            ObjectList *files, bool *exists, Error *error) {
    Lookups lookups = {.store = walk->listing->store, .budget = arena->budget};
    for (size_t i = 0; i < count; i++) {
        ObjectInfo info = {0};
        TRY_ALLOC(info.location = location_join(base, paths[i], arena));
        TRY(LIST_PUSH(arena, &lookups.objects, info));
    }
    TRY(parallel_for(walk->listing->context, lookups.store->concurrency, count, look_up, &lookups,
                     error));
    for (size_t i = 0; i < lookups.objects.count; i++) {
        ObjectInfo info = lookups.objects.items[i];
        if (info.location) {
            *exists = true;
            TRY(info.is_folder
                    ? walk_pattern(walk, str_from(info.location), STR_EMPTY, arena, files, error)
                    : LIST_PUSH(arena, files, info));
        }
    }
    return STATUS_OK;
}

static Status parse_exclusions(Walk *walk, Arena *arena, Error *error) {
    Str rest = str_from(walk->listing->exclusions);
    StrList patterns = {0};
    for (Str item; glob_split_list(&rest, &item);) {
        TRY(glob_expand_braces(str_trim(item), arena, &patterns, error));
    }
    for (size_t i = 0; i < patterns.count; i++) {
        Str name = patterns.items[i];
        str_take_prefix(&name, STR("**/"));
        name.length -= str_ends_with(name, STR("/**")) ? 2 : 0;
        Exclusion exclusion = {.only_folders = str_ends_with(name, STR("/"))};
        name.length -= exclusion.only_folders;
        if (str_contains(name, '/')) {
            return FAIL(error, STATUS_BAD_QUERY,
                        "[file_exclusions] takes names of files or folders, not the path [%.*s]",
                        STR_ARGS(name));
        }
        TRY_ALLOC(exclusion.pattern = arena_c_string(arena, name));
        TRY(LIST_PUSH(arena, &walk->exclusions, exclusion));
    }
    return STATUS_OK;
}

static Status find_alternatives(Walk *walk, Str base, Str pattern, Arena *arena, ObjectList *files,
                                Error *error) {
    StrList patterns = {0}, paths = {0};
    TRY(glob_expand_braces(pattern, arena, &patterns, error));
    for (size_t i = 0; i < patterns.count; i++) {
        Str each = patterns.items[i];
        if (glob_literal_length(each) < location_without_query(each).length) {
            TRY(walk_pattern(walk, base, each, arena, files, error));
        } else if (!str_equal(each, pattern)) {
            TRY(LIST_PUSH(arena, &paths, each));
        }
    }
    bool exists = false;
    return find_literals(walk, base, paths.items, paths.count, arena, files, &exists, error);
}

static int compare_locations(const void *a, const void *b) {
    return strcmp(((const ObjectInfo *)a)->location, ((const ObjectInfo *)b)->location);
}

Status listing_find(const Listing *listing, Str base, Str pattern, Arena *arena, ObjectList *files,
                    Error *error) {
    Walk walk = {.listing = listing};
    if (listing->exclusions) {
        TRY(parse_exclusions(&walk, arena, error));
    }
    size_t first = files->count;
    // A name such as `report [final].csv` means itself where it exists.
    bool exists = false;
    Status literal = STATUS_OK;
    if (!memchr(pattern.data, '*', location_without_query(pattern).length)) {
        literal = find_literals(&walk, base, &pattern, 1, arena, files, &exists, error);
    }
    // Many servers deny a name that they lack, as they will one that still has its braces.
    TRY((literal == STATUS_IO || literal == STATUS_DENIED) && !exists ? STATUS_OK : literal);
    if (!exists) {
        TRY(find_alternatives(&walk, base, pattern, arena, files, error));
    }
    TRY(files->count == first ? literal : STATUS_OK);
    if (files->count > first) {
        qsort(files->items + first, files->count - first, sizeof(ObjectInfo), compare_locations);
    }
    return STATUS_OK;
}
