// Opens a share on a node.
#include "esqlake/delegate.h"
#include "source/access.h"
#include "source/location.h"
#include "source/own_files.h"
#include "source/registry.h"
#include "source/share.h"
#include "source/table_scan.h"

typedef struct {
    Source source;
    Context *context;
    Merged merged;
} SharedTable;

typedef struct {
    Context *context;
    Registry *registry;
    const Catalog *catalog;
    Arena *arena;
    Error *error;
} Opener;

static Status damaged(Error *error) {
    return FAIL(error, STATUS_BAD_DATA, "the fragment is damaged");
}

// ---- Outlines

static Status refuse_scan(UNUSED Source *self, UNUSED const ScanRequest *request,
                          UNUSED Scan **scan, Error *error) {
    return damaged(error);
}

static Status decline_search(UNUSED Source *source, UNUSED const Search *search,
                             UNUSED bool *accepted, UNUSED bool *is_partial, UNUSED Error *error) {
    return STATUS_OK;
}

static Status decline_order(UNUSED Source *source, UNUSED const ScanKey *keys, UNUSED size_t count,
                            UNUSED bool *can, UNUSED Error *error) {
    return STATUS_OK;
}

static Status decline_summary(UNUSED Source *source, UNUSED const Summary *summary,
                              UNUSED Source **result, UNUSED Error *error) {
    return STATUS_OK;
}

// A scan that a service has taken work from is not shared, so what is planned here asks for none.
static Source outlined(const Outline *outline) {
    static const Delegate declining = {decline_search, decline_order, decline_summary};
    return (Source){.schema = outline->schema,
                    .may_gain_columns = outline->may_gain_columns,
                    .delegate = outline->has_delegate ? &declining : NULL,
                    .scan = refuse_scan};
}

Status outline_open(const Outline *outline, Arena *arena, Source **source) {
    TRY_ALLOC(*source = ARENA_NEW(arena, Source));
    **source = outlined(outline);
    return STATUS_OK;
}

// ---- Datasets

// Else a fragment could borrow a dataset's name, to read the files beside it or to send its
// credentials elsewhere.
static Status check_ownership(const Opener *opener, const Dataset *dataset,
                              const SharedMember *members, size_t count, bool *owns) {
    StrList locations = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(LIST_PUSH(opener->arena, &locations, str_from(members[i].info.location)));
    }
    return own_files_include(dataset, &locations, opener->arena, owns, opener->error);
}

static Status find_definition(const Opener *opener, const SharedDataset *shared,
                              const SharedMember *members, size_t count, Dataset *dataset) {
    const DatasetDefinition **found = &dataset->definition;
    if (shared->is_of_cluster) {
        *found = catalog_indices(opener->catalog);
        return *found
                   ? STATUS_OK
                   : FAIL(opener->error, STATUS_DENIED, "it has no cluster to read indices from");
    }
    for (size_t i = 0; (*found = catalog_dataset(opener->catalog, i)); i++) {
        bool is_meant = str_equal((*found)->name, shared->name);
        if (is_meant && opener->context->access) {
            TRY(check_ownership(opener, dataset, members, count, &is_meant));
        }
        if (is_meant) {
            return STATUS_OK;
        }
    }
    DatasetDefinition *unknown;
    TRY_ALLOC(*found = unknown = ARENA_NEW(opener->arena, DatasetDefinition));
    *unknown = (DatasetDefinition){.name = shared->name, .base = STR_EMPTY};
    return STATUS_OK;
}

// A dataset that this catalog has too is reached as this catalog says, with its credentials; but it
// is read as the coordinator reads it.
static Status gather_options(const Opener *opener, const SharedDataset *shared,
                             const Member *member, Dataset *dataset) {
    Arena *arena = opener->arena;
    const DatasetDefinition *own = dataset->definition;
    Options given = {0};
    TRY(LIST_APPEND(arena, &given, &shared->reading));
    TRY(own->resource.length ? STATUS_OK : LIST_APPEND(arena, &given, &shared->catalog_access));
    TRY(LIST_APPEND(arena, &given, &shared->query_access));
    for (size_t i = 0; i < own->settings.count; i++) {
        if (!member_reads_by_option(member, own->settings.items[i].key)) {
            TRY(LIST_PUSH(arena, &dataset->config.options, own->settings.items[i]));
        }
    }
    if (opener->context->access) {
        dataset->client_options = given;
    }
    return LIST_APPEND(arena, &dataset->config.options, &given);
}

static void close_dataset(void *dataset) {
    dataset_close(dataset);
}

// ---- Members

static Status find_reader(const Opener *opener, const SharedMember *shared, Member *member) {
    Registry *registry = opener->registry;
    Error *error = opener->error;
    Str name = str_from(shared->reader);
    const StorageProvider *storage;
    if (!shared->is_table) {
        // A store would be given the cluster's credentials.
        return member->dataset->config.cluster
                   ? damaged(error)
                   : registry_format_named(registry, name, &member->format, error);
    }
    if (member->dataset->config.cluster) {
        TRY(registry_index_factory(registry, &member->factory, error));
    } else {
        Str scheme = location_scheme(str_from(shared->info.location));
        TRY(registry_scheme(registry, scheme, &storage, &member->factory, error));
    }
    if (!member->factory) {
        TRY(registry_find_table(registry, (TableClue){.format = name}, &member->factory, error));
    }
    return member->factory && member->factory->reopen ? STATUS_OK : damaged(error);
}

// The host checks the options of each store that it connects to.
static Status check_access(const Member *member, Error *error) {
    const Dataset *dataset = member->dataset;
    const SourceFactory *factory = member->factory;
    TRY(dataset->config.cluster ? STATUS_OK
                                : access_check(dataset->access, member->info.location, error));
    return factory ? access_check_options(&dataset->client_options, factory->options,
                                          factory->harmless_options, error)
                   : STATUS_OK;
}

// A remote store checks the version in each reply.
static Status connect_to_file(const Opener *opener, Member *member) {
    const SourceConfig *config = &member->dataset->config;
    const ObjectInfo *expected = &member->info;
    Error *error = opener->error;
    TRY(expected->size < 0 ? damaged(error)
                           : config->host->connect(config->host, expected->location,
                                                   &config->options, &member->store, error));
    if (!location_is_local(str_from(expected->location), &(Str){0})) {
        return STATUS_OK;
    }
    ObjectInfo found;
    bool exists;
    TRY(member->store->stat(member->store, expected->location, opener->arena, &found, &exists,
                            error));
    if (!exists) {
        return FAIL(error, STATUS_IO, "there is no file [%s]; all nodes need it at that path",
                    expected->location);
    }
    return found.size == expected->size && found.modified == expected->modified
               ? STATUS_OK
               : FAIL(error, STATUS_IO, "the file has changed, or is not the coordinator's");
}

static Status declare_own(const Opener *opener, const SharedMember *shared, Member *member) {
    for (size_t i = 0; i < shared->declared.count; i++) {
        TRY(member_declare(member, shared->declared.items[i], opener->arena));
    }
    return STATUS_OK;
}

static Status add_member(const Opener *opener, const SharedMember *shared, Dataset *dataset) {
    Member member = {.dataset = dataset,
                     .info = shared->info,
                     .shown = shared->shown,
                     .division = shared->is_table ? &shared->division : NULL,
                     .settled = shared->is_settled,
                     .counted_as_read = shared->was_counted};
    TRY(find_reader(opener, shared, &member));
    TRY(member_blame(&member, check_access(&member, opener->error), opener->error));
    if (!shared->is_table) {
        TRY(member_blame(&member, connect_to_file(opener, &member), opener->error));
        TRY(declare_own(opener, shared, &member));
    }
    return LIST_PUSH(&dataset->arena, &dataset->members, member);
}

static Status open_dataset(const Opener *opener, const SharedDataset *shared,
                           const SharedMember *members, size_t count, Dataset **opened) {
    Dataset *dataset;
    TRY_ALLOC(*opened = dataset = ARENA_NEW(opener->arena, Dataset));
    dataset->registry = opener->registry;
    TRY(find_definition(opener, shared, members, count, dataset));
    dataset->config = (SourceConfig){.context = opener->context,
                                     .declared = shared->declared,
                                     .only_declared = shared->only_declared,
                                     .file_count = shared->file_count,
                                     .metadata = shared->metadata,
                                     .cluster = dataset->definition->cluster};
    Member first = {.dataset = dataset};
    TRY(find_reader(opener, members, &first));
    TRY(gather_options(opener, shared, &first, dataset));
    TRY(arena_defer(opener->arena, close_dataset, dataset));
    TRY(dataset_start(dataset, opener->error));
    for (size_t i = 0; i < count; i++) {
        TRY(add_member(opener, &members[i], dataset));
    }
    return dataset_open_members(dataset, opener->error);
}

// ---- Parts

static Status bind_column(const SharedColumn *shared, const Merged *merged, const Schema *stored,
                          FieldBinding *bindings, const Value **constants, Error *error) {
    const Schema *table = &merged->schema;
    FieldBinding binding = shared->binding;
    if (shared->column >= table->count) {
        return damaged(error);
    }
    const Field *field = &table->items[shared->column];
    if (binding.kind == BINDING_STORED &&
        (binding.index >= stored->count ||
         (stored->items[binding.index].multivalued && !field->multivalued))) {
        return damaged(error);
    }
    if (binding.kind == BINDING_METADATA &&
        (binding.index >= merged->metadata.count ||
         merged->metadata.items[binding.index]->type != field->type)) {
        return damaged(error);
    }
    if (binding.kind == BINDING_PARTITION) {
        Cell cell = vector_cell(shared->constant, 0);
        if (cell.owner->type != field->type) {
            return damaged(error);
        }
        binding.index = shared->column;
        constants[shared->column] = cell.count ? cell.owner->values : NULL;
    }
    bindings[shared->column] = binding;
    return STATUS_OK;
}

static Status bind_part(const Opener *opener, const SharedMember *shared, const Merged *merged,
                        Part *part) {
    const Schema *table = &merged->schema;
    const Schema *stored = &part->member->source->schema;
    if (share_hash_stored(shared, stored) != shared->stored_hash) {
        return FAIL(opener->error, STATUS_IO, "its columns are not those that the coordinator saw");
    }
    FieldBinding *bindings;
    TRY_ALLOC(part->bindings = bindings = ARENA_ZEROED(opener->arena, FieldBinding, table->count));
    TRY_ALLOC(part->partition = ARENA_ZEROED(opener->arena, const Value *, table->count));
    for (size_t i = 0; i < shared->columns.count; i++) {
        TRY(bind_column(&shared->columns.items[i], merged, stored, bindings, part->partition,
                        opener->error));
    }
    return merge_check_types(stored, table, bindings, opener->error);
}

static Status add_parts(const Opener *opener, const SharedMember *shared, Dataset *dataset,
                        SharedTable *table) {
    for (size_t i = 0; i < dataset->members.count; i++) {
        Member *member = &dataset->members.items[i];
        Part part = {.member = member,
                     .shapes_schema = shared[i].shapes_schema,
                     .splits = shared[i].is_table ? NULL : &shared[i].splits};
        TRY(member_blame(member, bind_part(opener, &shared[i], &table->merged, &part),
                         opener->error));
        table->source.random_access &= member->source->random_access;
        TRY(LIST_PUSH(opener->arena, &table->merged.parts, part));
    }
    return STATUS_OK;
}

static Status scan_share(Source *self, const ScanRequest *request, Scan **scan,
                         UNUSED Error *error) {
    SharedTable *table = (SharedTable *)self;
    TRY(table_scan_open(table->context, &table->merged, request, scan));
    (*scan)->random_access = self->random_access;
    return STATUS_OK;
}

Status share_open(const Share *share, const Outline *outline, Context *context, Registry *registry,
                  const Catalog *catalog, Arena *arena, Source **source, Error *error) {
    Opener opener = {context, registry, catalog, arena, error};
    SharedTable *table;
    TRY_ALLOC(table = ARENA_NEW(arena, SharedTable));
    *table = (SharedTable){outlined(outline), context, {.schema = outline->schema}};
    table->source.scan = scan_share;
    table->source.random_access = true;
    *source = &table->source;
    TRY(metadata_find(&share->metadata, arena, &table->merged.metadata, error));
    const SharedMember *members = share->members.items;
    for (size_t first = 0, end = 0; first < share->members.count; first = end) {
        uint32_t position = members[first].dataset;
        while (end < share->members.count && members[end].dataset == position) {
            end++;
        }
        Dataset *dataset = NULL;
        if (position >= share->datasets.count) {
            return damaged(error);
        }
        TRY(open_dataset(&opener, &share->datasets.items[position], members + first, end - first,
                         &dataset));
        TRY(add_parts(&opener, members + first, dataset, table));
    }
    return STATUS_OK;
}
