#include "source/table.h"

#include "source/table_scan.h"

typedef struct {
    Source source;
    Context *context;
    Arena arena;
    DatasetList datasets;
    MetadataList metadata;
    Merged merged;

    // What the counters have been told, since a query may be planned and scanned again.
    uint64_t counted_files;
    uint64_t counted_files_left_out;
    uint64_t counted_folders_left_out;
} Table;

// The definition of the paths and URLs in a query.
static const DatasetDefinition unnamed = {.name = {"", 0}, .base = {"", 0}};

// ---- Merging

// Text that one file takes for numbers or dates stays as it was written, such as 1.50, when
// another file makes the column a keyword. For that, its format must read it as one.
static Status declare_keywords(Table *table, bool *declared) {
    const Schema *schema = &table->merged.schema;
    for (size_t p = 0; p < table->merged.parts.count; p++) {
        const Part *part = &table->merged.parts.items[p];
        Member *member = part->member;
        if (!member->format || member_is_pipe(member)) {
            continue;
        }
        for (size_t i = 0; i < schema->count; i++) {
            if (part->bindings[i].kind != BINDING_STORED || schema->items[i].type != TYPE_KEYWORD) {
                continue;
            }
            Field field = member->source->schema.items[part->bindings[i].index];
            if (!type_in(field.type, TYPES_STRING | TYPE_BIT(TYPE_NULL))) {
                TRY(arena_copy_str(&table->arena, field.name, &field.name));
                TRY(member_declare(member, (Field){.name = field.name, .type = TYPE_KEYWORD},
                                   &table->arena));
                *declared = true;
            }
        }
    }
    return STATUS_OK;
}

static Status table_settle(Source *self, Error *error);

static Status merge(Table *table, Error *error) {
    Merged *merged = &table->merged;
    bool declared = false;
    TRY(merge_datasets(&table->datasets, table->metadata, &table->arena, merged, error));
    TRY(declare_keywords(table, &declared));
    for (size_t i = 0; declared && i < table->datasets.count; i++) {
        TRY(dataset_reopen_declared(&table->datasets.items[i], error));
    }
    if (declared) {
        TRY(merge_datasets(&table->datasets, table->metadata, &table->arena, merged, error));
    }

    bool has_guess = false, has_pipe = false, may_gain_columns = false, random_access = true;
    for (size_t i = 0; i < merged->parts.count; i++) {
        const Part *part = &merged->parts.items[i];
        has_guess |= member_can_settle(part->member);
        random_access &= part->member->source->random_access;
        has_pipe |= member_is_pipe(part->member);
        may_gain_columns |= part->shapes_schema && part->member->source->may_gain_columns;
    }
    table->source.schema = merged->schema;
    table->source.may_gain_columns = may_gain_columns;
    table->source.random_access = random_access;
    table->source.reads_once = has_pipe;
    table->source.settle = has_guess && !has_pipe ? table_settle : NULL;
    // Beside a pipe there is no second try.
    return has_guess && has_pipe ? table_settle(&table->source, error) : STATUS_OK;
}

static Status table_settle(Source *self, Error *error) {
    Table *table = (Table *)self;
    for (size_t i = 0; i < table->datasets.count; i++) {
        TRY(dataset_settle(&table->datasets.items[i], error));
    }
    return merge(table, error);
}

Status table_complete(Source *source, bool *changed, Error *error) {
    Table *table = (Table *)source;
    bool incomplete = source->settle;
    for (size_t i = 0; i < table->datasets.count; i++) {
        Dataset *dataset = &table->datasets.items[i];
        if (dataset_is_partial(dataset)) {
            incomplete = true;
            dataset_close(dataset);
            TRY(dataset_open(dataset, NULL, error));
        }
    }
    *changed |= incomplete;
    return incomplete ? table_settle(source, error) : STATUS_OK;
}

// ---- The source

static void recount(Table *table, Counter counter, uint64_t *counted, uint64_t amount) {
    context_count(table->context, counter, amount - *counted);
    *counted = amount;
}

static Status table_scan(Source *self, const ScanRequest *request, Scan **scan,
                         UNUSED Error *error) {
    Table *table = (Table *)self;
    uint64_t files_left_out = 0, folders_left_out = 0;
    for (size_t i = 0; i < table->datasets.count; i++) {
        files_left_out += table->datasets.items[i].files_left_out;
        folders_left_out += table->datasets.items[i].folders_left_out;
    }
    // A table that is made of files counts them itself.
    uint64_t files = files_left_out;
    for (size_t i = 0; i < table->merged.parts.count; i++) {
        const InputFile *file = table->merged.parts.items[i].member->file;
        files += file != NULL;
        if (file && !self->random_access && file->info.size > 0) {
            table->context->input_bytes += (uint64_t)file->info.size;
        }
    }
    recount(table, COUNTER_FILES_TOTAL, &table->counted_files, files);
    recount(table, COUNTER_FILES_SKIPPED_BY_PARTITION, &table->counted_files_left_out,
            files_left_out);
    recount(table, COUNTER_FOLDERS_SKIPPED_BY_PARTITION, &table->counted_folders_left_out,
            folders_left_out);
    TRY(table_scan_open(table->context, &table->merged, request, scan));
    (*scan)->random_access = self->random_access;
    return STATUS_OK;
}

static void table_close(Source *self) {
    Table *table = (Table *)self;
    for (size_t i = 0; i < table->datasets.count; i++) {
        dataset_close(&table->datasets.items[i]);
    }
    arena_free(&table->arena);
    memory_free(table);
}

// ---- Opening

static Status copy_options(const Options *options, Arena *arena, Options *copies) {
    for (size_t i = 0; i < options->count; i++) {
        Option copy;
        TRY_ALLOC(copy.key = arena_c_string(arena, str_from(options->items[i].key)));
        TRY_ALLOC(copy.value = arena_c_string(arena, str_from(options->items[i].value)));
        TRY(LIST_PUSH(arena, copies, copy));
    }
    return STATUS_OK;
}

// The query's options come last, and so override the catalog's.
static Status add_dataset(Table *table, Registry *registry, const DatasetDefinition *definition,
                          const Options *options) {
    Dataset dataset = {
        .registry = registry,
        .definition = definition,
        .config = {.context = table->context,
                   .declared = definition->declared,
                   .only_declared = definition->only_declared},
    };
    TRY(copy_options(&definition->settings, &table->arena, &dataset.config.options));
    TRY(copy_options(options, &table->arena, &dataset.config.options));
    if (table->context->access) {
        TRY(copy_options(options, &table->arena, &dataset.client_options));
    }
    return LIST_PUSH(&table->arena, &table->datasets, dataset);
}

// Elasticsearch allows quotes around a name, so a dataset comes before a file of that name.
static Status select_datasets(const Catalog *catalog, SourceName name, Arena *arena,
                              DatasetDefinitionList *selected, bool *is_path, Error *error) {
    *is_path = name.quoted && !catalog_has(catalog, name.text);
    Str rest = name.text;
    for (Str item; !*is_path && str_split(&rest, ',', &item);) {
        TRY(error_locate(error, catalog_select(catalog, str_trim(item), arena, selected, error),
                         name.place));
    }
    return STATUS_OK;
}

// The paths make one dataset, which stands where the first of them does.
static Status add_datasets(Table *table, Registry *registry, const Catalog *catalog,
                           const SourceRequest *request, Error *error) {
    Arena *arena = &table->arena;
    DatasetDefinitionList selected = {0};
    SourceNameList paths = {0};
    for (size_t i = 0; i < request->names.count; i++) {
        SourceName name = request->names.items[i];
        bool is_path;
        TRY(select_datasets(catalog, name, arena, &selected, &is_path, error));
        if (is_path) {
            TRY(paths.count ? STATUS_OK : LIST_PUSH(arena, &selected, &unnamed));
            TRY(arena_copy_str(arena, name.text, &name.text));
            TRY(LIST_PUSH(arena, &paths, name));
        }
    }
    SourceName first = request->names.items[0];
    if (!selected.count && !catalog_has(catalog, first.text)) {
        return error_locate(error, catalog_refuse(catalog, first.text, error), first.place);
    }
    if (!selected.count) {
        return FAIL_AT(error, request->place, "every dataset is excluded");
    }
    for (size_t i = 0; i < selected.count; i++) {
        const DatasetDefinition *definition = selected.items[i];
        TRY(add_dataset(table, registry, definition, &request->options));
        SourceNameList *resources = &table->datasets.items[i].resources;
        if (definition == &unnamed) {
            *resources = paths;
        } else {
            TRY(LIST_PUSH(arena, resources,
                          (SourceName){definition->resource, true, request->place}));
        }
    }
    return STATUS_OK;
}

static Status open_datasets(Table *table, const SourceRequest *request, Error *error) {
    bool hinted = request->hint.filter && rule_enabled(table->context, "skip_by_partition");
    for (size_t i = 0; i < table->datasets.count; i++) {
        Status status =
            dataset_open(&table->datasets.items[i], hinted ? &request->hint : NULL, error);
        if (status == STATUS_BAD_QUERY && !error->has_place) {
            error->has_place = true;
            error->place = request->place;
        }
        TRY(status);
    }
    return merge(table, error);
}

Status table_open(Context *context, Registry *registry, const Catalog *catalog,
                  const SourceRequest *request, Source **source, Error *error) {
    Table *table;
    TRY_ALLOC(table = memory_alloc(context->budget, sizeof *table));
    *table = (Table){
        .source = {.scan = table_scan, .close = table_close},
        .context = context,
        .arena.budget = context->budget,
    };
    Status status = metadata_find(&request->metadata, &table->arena, &table->metadata, error);
    status = status ? status : add_datasets(table, registry, catalog, request, error);
    status = status ? status : open_datasets(table, request, error);
    if (status) {
        table_close(&table->source);
        return status;
    }
    *source = &table->source;
    return STATUS_OK;
}
