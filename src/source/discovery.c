#include "source/discovery.h"

#include "base/parallel.h"
#include "source/access.h"
#include "source/claim.h"
#include "source/glob.h"
#include "source/listing.h"
#include "source/location.h"
#include "source/member_order.h"
#include "source/registry.h"

const char *const discovery_options[] = {
    "file_exclusions",   "file_sort_by",   "file_order", "partition_detection",
    "hive_partitioning", "partition_path", NULL,
};

typedef enum {
    DETECTION_AUTO,
    DETECTION_HIVE,
    DETECTION_TEMPLATE,
    DETECTION_NONE,
} Detection;

// One name of a resource's comma list.
typedef struct {
    Str text;
    const SourceName *resource;
    Store *store;     // if it is looked up ahead, beside the others
    ObjectInfo found; // by that; with a NULL location unless it is a file
} Item;

typedef struct {
    Dataset *dataset;
    Arena *arena;
    const ListingHint *hint;
    OptionLists *known;
    Detection detection;
    const char *template;
    Str base; // of the resource in hand; folders above it are no partitions

    LIST(Item) items;
    const Item *item; // in hand
    Store *store;
    Claim claim; // on the resource in hand

    bool prunes;
    LIST(Partition) left_out; // the folders of the resource in hand that the hint ruled out
} Discovery;

// ---- Partitions

static Str below_base(const Discovery *discovery, Str folder) {
    return str_slice(folder, MIN(discovery->base.length, folder.length), folder.length);
}

static bool may_match(const Discovery *discovery, const Partition *partition) {
    return partition_may_match(partition, discovery->hint, &discovery->dataset->config.declared);
}

static Status admit_folder(void *judge, const char *folder, bool *admitted) {
    Discovery *discovery = judge;
    TRY(claim_by_marker(&discovery->claim, str_from(folder)));
    if (!discovery->prunes) {
        return STATUS_OK;
    }
    Partition partition = {0};
    TRY(partition_from_hive(below_base(discovery, str_from(folder)), discovery->arena, &partition));
    *admitted = may_match(discovery, &partition);
    return *admitted ? STATUS_OK : LIST_PUSH(discovery->arena, &discovery->left_out, partition);
}

// `*odd` is a member whose keys differ from the first one's, or NULL.
static Status read_partitions(Discovery *discovery, Member *members, size_t count,
                              const Member **odd, Error *error) {
    *odd = NULL;
    Str previous = {0};
    for (size_t i = 0; i < count && discovery->detection != DETECTION_NONE; i++) {
        Str folder = below_base(discovery, location_folder(str_from(members[i].shown)));
        Partition *partition = &members[i].partition;
        if (i && str_equal(folder, previous)) {
            *partition = members[i - 1].partition;
        } else if (discovery->detection == DETECTION_TEMPLATE) {
            TRY(partition_from_template(folder, str_from(discovery->template), discovery->arena,
                                        partition, error));
        } else {
            TRY(partition_from_hive(folder, discovery->arena, partition));
        }
        if (!partition_same_keys(partition, &members[0].partition)) {
            *odd = &members[i];
        }
        previous = folder;
    }
    return STATUS_OK;
}

static bool agrees_with_left_out(const Discovery *discovery, const Partition *partition) {
    for (size_t i = 0; i < discovery->left_out.count; i++) {
        const Partition *other = &discovery->left_out.items[i];
        for (size_t k = 0; k < other->count; k++) {
            if (!partition_find(partition, other->items[k].key)) {
                return false;
            }
        }
    }
    return true;
}

// Values that the hint ruled out count too, so that types depend on it as little as they can.
static Status observe_keys(Discovery *discovery, const Member *members, size_t count) {
    Dataset *dataset = discovery->dataset;
    for (size_t i = 0; i < count; i++) {
        TRY(partition_keys_observe(&dataset->keys, &members[i].partition, discovery->arena));
    }
    for (size_t i = 0; i < discovery->left_out.count; i++) {
        TRY(partition_keys_observe(&dataset->keys, &discovery->left_out.items[i],
                                   discovery->arena));
    }
    dataset->folders_left_out += discovery->left_out.count;
    return STATUS_OK;
}

// ---- Listing

static Status add_member(Discovery *discovery, Member member) {
    member.dataset = discovery->dataset;
    TRY_ALLOC(member.shown = location_shown(member.info.location, discovery->arena));
    return LIST_PUSH(discovery->arena, &discovery->dataset->members, member);
}

static Status list_files(Discovery *discovery, Str pattern, bool prunes, Error *error) {
    Dataset *dataset = discovery->dataset;
    Listing listing = {
        .context = dataset->config.context,
        .store = discovery->store,
        .exclusions = options_get(&dataset->config.options, "file_exclusions"),
        .admit = prunes || glob_literal_length(pattern) == pattern.length ? admit_folder : NULL,
        .judge = discovery,
    };
    ObjectList files = {0};
    size_t first = dataset->members.count;
    discovery->prunes = prunes;
    discovery->left_out.count = 0;
    TRY(discovery->item->found.location
            ? LIST_PUSH(discovery->arena, &files, discovery->item->found)
            : listing_find(&listing, discovery->base, pattern, discovery->arena, &files, error));
    for (size_t i = 0; i < files.count; i++) {
        TRY(add_member(discovery, (Member){.info = files.items[i], .store = discovery->store}));
    }

    Member *members = files.count ? &dataset->members.items[first] : NULL;
    const Member *odd;
    TRY(read_partitions(discovery, members, files.count, &odd, error));
    if (discovery->left_out.count &&
        (!members || odd || !agrees_with_left_out(discovery, &members->partition))) {
        dataset->members.count = first;
        return list_files(discovery, pattern, false, error);
    }
    if (!members) {
        const char *shown = arena_c_string(discovery->arena, pattern);
        TRY_ALLOC(shown = shown ? location_shown(shown, discovery->arena) : NULL);
        TRY_ALLOC(shown = location_join(discovery->base, str_from(shown), discovery->arena));
        return FAIL(error, STATUS_BAD_QUERY, "no file matches [%s]", shown);
    }
    return observe_keys(discovery, members, files.count);
}

static Status connect_to(Discovery *discovery, const StorageProvider *storage, const char *location,
                         Error *error) {
    const SourceConfig *config = &discovery->dataset->config;
    const Store *previous = discovery->store;
    TRY(config->host->connect(config->host, location, &config->options, &discovery->store, error));
    return discovery->store == previous
               ? STATUS_OK
               : LIST_PUSH(discovery->arena, discovery->known, storage->options);
}

static Status add_table(Discovery *discovery, const SourceFactory *factory, const char *location,
                        Error *error) {
    const Dataset *dataset = discovery->dataset;
    TRY(dataset->config.cluster ? STATUS_OK : access_check(dataset->access, location, error));
    TRY(access_check_options(&dataset->client_options, factory->options, factory->harmless_options,
                             error));
    TRY(LIST_PUSH(discovery->arena, discovery->known, factory->options));
    ObjectInfo info = {.location = location, .size = COUNT_UNKNOWN};
    return add_member(discovery, (Member){.info = info, .factory = factory});
}

static Status list_unless_claimed(Discovery *discovery, Str pattern, bool prunes, Error *error) {
    Claim *claim = &discovery->claim;
    *claim = (Claim){.registry = discovery->dataset->registry,
                     .store = discovery->store,
                     .format = options_get(&discovery->dataset->config.options, "format"),
                     .arena = discovery->arena,
                     .error = error};
    TRY_ALLOC(claim->location = location_join(discovery->base, pattern, discovery->arena));
    Status status = claim_by_name(claim);
    status = status ? status : claim_as_marker(claim);
    status = status ? status : list_files(discovery, pattern, prunes, error);
    return claim->factory ? add_table(discovery, claim->factory, claim->location, error) : status;
}

static Status discover_item(Discovery *discovery, Str item, Error *error) {
    Dataset *dataset = discovery->dataset;
    const char *location;
    TRY_ALLOC(location = arena_c_string(discovery->arena, item));
    Str scheme = location_scheme(item);
    const StorageProvider *storage;
    const SourceFactory *factory;
    TRY(registry_scheme(dataset->registry, scheme, &storage, &factory, error));
    if (factory) {
        return add_table(discovery, factory, location, error);
    }
    if (!item.length) {
        return FAIL(error, STATUS_BAD_QUERY, "a path is empty");
    }
    TRY(connect_to(discovery, storage, location, error));

    discovery->base = location_take_base(&item, dataset->definition->base);
    // A template counts from the last folder, and the first file of all may decide the schema.
    bool prunes = discovery->hint && discovery->detection <= DETECTION_HIVE &&
                  dataset->resolution != RESOLUTION_FIRST_FILE_WINS;
    return list_unless_claimed(discovery, item, prunes, error);
}

// A name such as `Smith, J.csv` is no list where it exists.
static Status names_one_file(Discovery *discovery, Str resource, bool *exists, Error *error) {
    *exists = false;
    if (location_scheme(resource).length || !str_contains(resource, ',')) {
        return STATUS_OK;
    }
    const StorageProvider *storage;
    const SourceFactory *factory;
    const char *path;
    ObjectInfo info;
    Str base = *resource.data == '/' ? STR_EMPTY : discovery->dataset->definition->base;
    TRY_ALLOC(path = location_join(base, resource, discovery->arena));
    TRY(registry_scheme(discovery->dataset->registry, STR_EMPTY, &storage, &factory, error));
    TRY(connect_to(discovery, storage, path, error));
    Status status =
        discovery->store->stat(discovery->store, path, discovery->arena, &info, exists, error);
    return status == STATUS_DENIED ? STATUS_OK : status;
}

static Status add_items(Discovery *discovery, const SourceName *name, Error *error) {
    Str resource = name->text;
    if (discovery->dataset->config.cluster) {
        const SourceFactory *factory;
        const char *names;
        TRY(registry_index_factory(discovery->dataset->registry, &factory, error));
        TRY_ALLOC(names = arena_c_string(discovery->arena, resource));
        return add_table(discovery, factory, names, error);
    }
    bool whole;
    TRY(names_one_file(discovery, resource, &whole, error));
    if (whole) {
        return LIST_PUSH(discovery->arena, &discovery->items, (Item){resource, .resource = name});
    }
    for (Str item, more; glob_split_list(&resource, &item);) {
        while (resource.data && location_ends_outside_path(str_trim(item)) &&
               !location_scheme(str_trim(resource)).length && glob_split_list(&resource, &more)) {
            item.length += 1 + more.length;
        }
        TRY(LIST_PUSH(discovery->arena, &discovery->items,
                      (Item){str_trim(item), .resource = name}));
    }
    return STATUS_OK;
}

// A failure comes again, in its turn, when the item is listed.
static Status look_up_item(void *shared, size_t index, UNUSED Error *error) {
    const Discovery *discovery = shared;
    Item *item = &discovery->items.items[index];
    const char *location = item->found.location;
    Arena arena = {.budget = discovery->arena->budget};
    Error ignored;
    bool exists = false;
    bool failed = item->store &&
                  item->store->stat(item->store, location, &arena, &item->found, &exists, &ignored);
    item->found.location = !failed && exists && !item->found.is_folder ? location : NULL;
    arena_free(&arena);
    return STATUS_OK;
}

static Status ready_look_up(Discovery *discovery, Item *item, unsigned *threads, Error *error) {
    Str scheme = location_scheme(item->text);
    if (!scheme.length ||
        glob_literal_length(item->text) < location_without_query(item->text).length) {
        return STATUS_OK;
    }
    const StorageProvider *storage;
    const SourceFactory *factory;
    TRY(registry_scheme(discovery->dataset->registry, scheme, &storage, &factory, error));
    if (!factory) {
        TRY_ALLOC(item->found.location = arena_c_string(discovery->arena, item->text));
        TRY(connect_to(discovery, storage, item->found.location, error));
        item->store = discovery->store->concurrency ? discovery->store : NULL;
        *threads = MAX(*threads, discovery->store->concurrency);
    }
    return STATUS_OK;
}

static Status place_failure(Status status, const SourceName *resource, Error *error) {
    if (status) {
        error->has_place = true;
        error->place = resource->place;
    }
    return status;
}

static Status discover_items(Discovery *discovery, Error *error) {
    const Dataset *dataset = discovery->dataset;
    for (size_t i = 0; i < dataset->resources.count; i++) {
        const SourceName *name = &dataset->resources.items[i];
        TRY(place_failure(add_items(discovery, name, error), name, error));
    }
    Item *items = discovery->items.items;
    size_t count = discovery->items.count;
    unsigned threads = 0;
    for (size_t i = 0; count > 1 && i < count; i++) {
        TRY(place_failure(ready_look_up(discovery, &items[i], &threads, error), items[i].resource,
                          error));
    }
    TRY(parallel_for(dataset->config.context, threads, count, look_up_item, discovery, error));
    for (size_t i = 0; i < count; i++) {
        discovery->item = &items[i];
        TRY(place_failure(discover_item(discovery, items[i].text, error), items[i].resource,
                          error));
    }
    return STATUS_OK;
}

// ---- The whole

// The first member stays if the schema needs it; its rows are skipped later.
static void leave_out_files(const Discovery *discovery) {
    Dataset *dataset = discovery->dataset;
    Member *members = dataset->members.items;
    size_t kept = dataset->resolution == RESOLUTION_FIRST_FILE_WINS;
    for (size_t i = kept; i < dataset->members.count; i++) {
        if (may_match(discovery, &members[i].partition)) {
            members[kept++] = members[i];
        }
    }
    kept = MAX(kept, 1);
    dataset->files_left_out = dataset->members.count - kept;
    dataset->members.count = kept;
}

static Status choose_detection(Discovery *discovery, const Options *options, Error *error) {
    static const char *const names[] = {"auto", "hive", "template", "none", NULL};
    int detection = DETECTION_AUTO;
    bool hive = true;
    TRY(options_choice(options, "partition_detection", names, &detection, error));
    TRY(options_bool(options, "hive_partitioning", &hive, error));
    discovery->template = options_get(options, "partition_path");
    if (detection == DETECTION_AUTO && (discovery->template || !hive)) {
        detection = discovery->template ? DETECTION_TEMPLATE : DETECTION_NONE;
    }
    if ((detection == DETECTION_TEMPLATE) != (discovery->template != NULL)) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "[partition_path] and the [partition_detection] template go together");
    }
    discovery->detection = (Detection)detection;
    return STATUS_OK;
}

Status discover_members(Dataset *dataset, const ListingHint *hint, OptionLists *known,
                        Error *error) {
    const Options *options = &dataset->config.options;
    Discovery discovery = {
        .dataset = dataset, .arena = &dataset->arena, .hint = hint, .known = known};
    MemberOrder order;
    TRY(member_order_read(options, &order, error));
    TRY(choose_detection(&discovery, options, error));
    TRY(discover_items(&discovery, error));
    TRY(members_arrange(dataset, order));
    if (hint) {
        leave_out_files(&discovery);
    }
    return STATUS_OK;
}
