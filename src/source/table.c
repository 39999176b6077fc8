#include "source/table.h"

#include "base/parallel.h"
#include "source/routing.h"
#include "source/table_delegate.h"
#include "source/table_scan.h"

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
        table->source.delegate =
            part->member->source->delegate ? &table_delegate : table->source.delegate;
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

static Status settle(Table *table, bool lists_too, Error *error) {
    for (size_t i = 0; i < table->datasets.count; i++) {
        TRY(dataset_settle(&table->datasets.items[i], lists_too, error));
    }
    return merge(table, error);
}

static Status table_settle(Source *self, Error *error) {
    return settle((Table *)self, true, error);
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
    return incomplete ? settle(table, false, error) : STATUS_OK;
}

// ---- The source

static void recount(Table *table, Counter counter, uint64_t *counted, uint64_t amount) {
    context_count(table->context, counter, amount - *counted);
    *counted = amount;
}

const Merged *table_merged(const Source *source) {
    return &((const Table *)source)->merged;
}

void table_count_files(Source *self) {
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
}

static Status table_scan(Source *self, const ScanRequest *request, Scan **scan,
                         UNUSED Error *error) {
    Table *table = (Table *)self;
    table_count_files(self);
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
                   .only_declared = definition->only_declared,
                   .cluster = definition->cluster},
    };
    for (size_t i = 0; i < table->metadata.count; i++) {
        const MetadataColumn *column = table->metadata.items[i];
        Field field = {.name = str_from(column->name), .type = column->type, .metadata = true};
        TRY(LIST_PUSH(&table->arena, &dataset.config.metadata, field));
    }
    TRY(copy_options(&definition->settings, &table->arena, &dataset.config.options));
    TRY(copy_options(options, &table->arena, &dataset.config.options));
    if (table->context->access) {
        TRY(copy_options(options, &table->arena, &dataset.client_options));
    }
    return LIST_PUSH(&table->arena, &table->datasets, dataset);
}

static Status add_datasets(Table *table, Registry *registry, const Catalog *catalog,
                           const SourceRequest *request, Error *error) {
    RouteList routes = {0};
    TRY(route_names(catalog, request, &table->arena, &routes, error));
    bool has_indices = false;
    for (size_t i = 0; i < routes.count; i++) {
        has_indices |= routes.items[i].definition->cluster != NULL;
    }
    for (size_t i = 0; i < routes.count; i++) {
        TRY(add_dataset(table, registry, routes.items[i].definition, &request->options));
        Dataset *dataset = &table->datasets.items[i];
        dataset->resources = routes.items[i].resources;
        dataset->config.may_be_empty = routes.count > 1;
        dataset->lent_options = has_indices && routes.count > 1 ? request->options.count : 0;
    }
    return STATUS_OK;
}

typedef struct {
    Table *table;
    const SourceRequest *request;
} Opening;

static Status open_dataset(void *shared, size_t index, Error *error) {
    const Opening *opening = shared;
    const SourceRequest *request = opening->request;
    bool hinted =
        request->hint.filter && rule_enabled(opening->table->context, "skip_by_partition");
    Status status =
        dataset_open(&opening->table->datasets.items[index], hinted ? &request->hint : NULL, error);
    return error_locate(error, status, request->place);
}

// Indices and files have few options in common, so beside each other each takes what it knows.
static Status check_lent_options(Table *table, const SourceRequest *request, Error *error) {
    OptionLists known = {0};
    for (size_t i = 0; i < table->datasets.count; i++) {
        TRY(LIST_APPEND(&table->arena, &known, &table->datasets.items[i].known));
    }
    return error_locate(error,
                        options_check_known(&request->options, known.items, known.count, error),
                        request->place);
}

// A cluster answers while the files are listed and opened.
static Status open_datasets(Table *table, const SourceRequest *request, Error *error) {
    unsigned threads = 1;
    for (size_t i = 0; i < table->datasets.count; i++) {
        threads += table->datasets.items[i].config.cluster != NULL;
    }
    TRY(parallel_for(table->context, threads, table->datasets.count, open_dataset,
                     &(Opening){table, request}, error));
    TRY(threads > 1 ? check_lent_options(table, request, error) : STATUS_OK);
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
