#include "source/listing.h"

#include <assert.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "source/glob.h"
#include "source/location.h"

enum {
    MAX_SEGMENTS = 60,
    FOLDERS_PER_TASK = 16,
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

// Names like _SUCCESS, _temporary and .crc files are bookkeeping, but _key=1 is a partition.
static bool is_excluded(const Walk *walk, const char *name, bool is_folder, const char *segment) {
    if (!walk->listing->exclusions) {
        bool hidden = *name == '.' || (*name == '_' && !(is_folder && strchr(name, '=')));
        return hidden && *segment != *name;
    }
    for (size_t i = 0; i < walk->exclusions.count; i++) {
        Exclusion exclusion = walk->exclusions.items[i];
        if ((is_folder || !exclusion.only_folders) && glob_matches(exclusion.pattern, name)) {
            return true;
        }
    }
    return false;
}

static Status sift(const Walk *walk, Positions positions, const ObjectInfo *object,
                   Harvest *harvest) {
    const char *name = location_name(str_from(object->location)).data;
    Positions next = 0;
    for (size_t i = 0; i < walk->segment_count + 2; i++) {
        const char *segment = walk->segments[i];
        if (!(positions & position(i)) || is_excluded(walk, name, object->is_folder, segment)) {
            continue;
        }
        if (is_any_depth(segment)) {
            next |= object->is_folder ? position(i) : 0;
        } else if (glob_matches(segment, name)) {
            next |= position(i + 1);
        }
    }
    Positions matched = position(walk->segment_count);
    Positions matched_within = position(walk->segment_count + 2);
    if (!object->is_folder) {
        return next & (matched | matched_within)
                   ? LIST_PUSH(&harvest->arena, &harvest->files, *object)
                   : STATUS_OK;
    }
    next &= ~matched_within;
    return next ? LIST_PUSH(&harvest->arena, &harvest->folders,
                            (Folder){object->location, skip_any_depth(walk, next)})
                : STATUS_OK;
}

// What every name that can match starts with.
static Str common_prefix(const Walk *walk, Positions positions) {
    if (__builtin_popcountll(positions) > 1) {
        return STR_EMPTY;
    }
    Str segment = str_from(walk->segments[__builtin_ctzll(positions)]);
    return str_slice(segment, 0, glob_literal_length(segment));
}

static Status list_folders(void *shared, size_t task, Error *error) {
    const Walk *walk = shared;
    Store *store = walk->listing->store;
    Harvest *harvest = &walk->harvests[task];
    ObjectList objects = {0};
    size_t end = MIN((task + 1) * FOLDERS_PER_TASK, walk->frontier.count);
    for (size_t i = task * FOLDERS_PER_TASK; i < end; i++) {
        TRY(context_check(walk->listing->context));
        Folder folder = walk->frontier.items[i];
        objects.count = 0;
        Status status = store->list(store, folder.location, common_prefix(walk, folder.positions),
                                    &harvest->arena, &objects, error);
        if (status) {
            const char *shown;
            TRY_ALLOC(shown = location_shown(folder.location, &harvest->arena));
            return error_prefix(error, status, "%s", shown);
        }
        for (size_t j = 0; j < objects.count; j++) {
            TRY(sift(walk, folder.positions, &objects.items[j], harvest));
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
    size_t tasks = (walk->frontier.count + FOLDERS_PER_TASK - 1) / FOLDERS_PER_TASK;
    TRY_ALLOC(walk->harvests = ARENA_ARRAY(arena, Harvest, tasks));
    for (size_t i = 0; i < tasks; i++) {
        walk->harvests[i] = (Harvest){.arena.budget = context->budget};
    }
    Status status = parallel_for(context, context->threads, tasks, list_folders, walk, error);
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
    while (walk->frontier.count) {
        TRY(descend(walk, arena, files, error));
    }
    return STATUS_OK;
}

static Status find_literal(Walk *walk, Str base, Str path, Arena *arena, ObjectList *files,
                           bool *exists, Error *error) {
    Store *store = walk->listing->store;
    const char *location;
    TRY_ALLOC(location = location_join(base, path, arena));
    ObjectInfo info;
    Status status = store->stat(store, location, arena, &info, exists, error);
    if (status) {
        TRY_ALLOC(location = location_shown(location, arena));
        return error_prefix(error, status, "%s", location);
    }
    if (!*exists) {
        return STATUS_OK;
    }
    return info.is_folder ? walk_pattern(walk, str_from(location), STR_EMPTY, arena, files, error)
                          : LIST_PUSH(arena, files, info);
}

static Status parse_exclusions(Walk *walk, Arena *arena, Error *error) {
    Str rest = str_from(walk->listing->exclusions);
    StrList patterns = {0};
    for (Str item; glob_split_list(&rest, &item);) {
        TRY(glob_expand_braces(str_trim(item), arena, &patterns, error));
    }
    for (size_t i = 0; i < patterns.count; i++) {
        Str name = patterns.items[i];
        name = str_slice(name, str_starts_with(name, STR("**/")) ? 3 : 0, name.length);
        name.length -= str_ends_with(name, STR("/**")) ? 2 : 0;
        Exclusion exclusion = {.only_folders = str_ends_with(name, STR("/"))};
        name.length -= exclusion.only_folders;
        if (memchr(name.data, '/', name.length)) {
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
    StrList patterns = {0};
    TRY(glob_expand_braces(pattern, arena, &patterns, error));
    for (size_t i = 0; i < patterns.count; i++) {
        Str each = patterns.items[i];
        bool exists;
        if (glob_literal_length(each) < each.length) {
            TRY(walk_pattern(walk, base, each, arena, files, error));
        } else if (!str_equal(each, pattern)) {
            TRY(find_literal(walk, base, each, arena, files, &exists, error));
        }
    }
    return STATUS_OK;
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
    if (!memchr(pattern.data, '*', pattern.length)) {
        TRY(find_literal(&walk, base, pattern, arena, files, &exists, error));
    }
    if (!exists) {
        TRY(find_alternatives(&walk, base, pattern, arena, files, error));
    }
    if (files->count > first) {
        qsort(files->items + first, files->count - first, sizeof(ObjectInfo), compare_locations);
    }
    return STATUS_OK;
}
