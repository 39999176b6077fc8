#include "tables/elasticsearch/indices.h"

#include "base/number.h"
#include "tables/elasticsearch/probe.h"
#include "tables/elasticsearch/scan.h"
#include "tables/elasticsearch/summary.h"

Status indices_snapshot(Indices *indices, Snapshot **snapshot, Error *error) {
    if (!indices->snapshot) {
        TRY(snapshot_open(&indices->cluster, indices->names, indices->keep_alive_seconds,
                          &indices->arena, &indices->snapshot, error));
    }
    *snapshot = indices->snapshot;
    return STATUS_OK;
}

Status indices_ask(Indices *indices, Inquiry inquiry, Arena *arena, json_t **reply, Error *error) {
    Snapshot *snapshot;
    TRY(indices_snapshot(indices, &snapshot, error));
    return snapshot_ask(snapshot, &indices->line, inquiry, arena, reply, error);
}

static Status add_field(Indices *indices, IndexField mapped, Field field) {
    TRY(LIST_PUSH(&indices->arena, &indices->mapping.fields, mapped));
    return LIST_PUSH(&indices->arena, &indices->source.schema, field);
}

// ---- Scans

// A search that the filter requires, or forbids, has the same verdict in every hit.
static Status find_verdicts(const Indices *indices, const Predicate *filter, json_t *verdicts) {
    for (size_t i = 0; filter->kind == PREDICATE_AND && i < filter->child_count; i++) {
        TRY(find_verdicts(indices, &filter->children[i], verdicts));
    }
    if (filter->kind != PREDICATE_IN || filter->value_count != 1 ||
        !indices->mapping.fields.items[filter->column].search) {
        return STATUS_OK;
    }
    char name[NUMBER_TEXT_MAX] = {0};
    format_uint64(filter->column, name);
    return json_put(verdicts, name, json_boolean(filter->values[0].boolean));
}

// Of several values, a cluster takes the least going up and the greatest going down, as ES|QL does.
static Status add_sort_key(const Indices *indices, ScanKey key, json_t *sort) {
    const IndexField *field = &indices->mapping.fields.items[key.column];
    const char *type = field->narrowing == NARROW_FLOAT ? "float" : type_name(field->type);
    return json_push(sort, json_pack("{s{ssssss}}", field->name, "order",
                                     key.descending ? "desc" : "asc", "missing",
                                     key.nulls_first ? "_first" : "_last", "unmapped_type", type));
}

static Status open_scan(Source *self, const ScanRequest *request, Scan **scan, Error *error) {
    Indices *indices = (Indices *)self;
    Arena *arena = &indices->arena;
    const Predicate *filter = request->skip_methods & SKIP_BY_QUERY ? request->filter : NULL;
    Translation translation;
    Retrieval *retrieval;
    TRY(query_from_filter(&indices->mapping, filter, arena, &translation));
    TRY_ALLOC(retrieval = ARENA_NEW(arena, Retrieval));
    *retrieval = (Retrieval){
        .query = translation.query, .limit = request->limit, .rows_to_pass = request->rows_to_pass};
    for (size_t i = 0; i < request->column_count; i++) {
        TRY(LIST_PUSH(arena, &retrieval->columns, request->columns[i]));
    }
    TRY(json_keep(arena, json_object(), &retrieval->verdicts));
    TRY(filter ? find_verdicts(indices, filter, retrieval->verdicts) : STATUS_OK);
    TRY(request->order_count ? json_keep(arena, json_array(), &retrieval->sort) : STATUS_OK);
    for (size_t i = 0; i < request->order_count; i++) {
        TRY(add_sort_key(indices, request->order[i], retrieval->sort));
    }
    indices->last_scan = retrieval;
    return scan_open(indices, retrieval, request->unwanted, scan, error);
}

// ---- What a plan may delegate

static Status add_search(Source *source, const Search *search, bool *accepted,
                         UNUSED bool *is_partial, UNUSED Error *error) {
    Indices *indices = (Indices *)source;
    IndexField field = {.name = "", .type = TYPE_BOOLEAN, .origin = ORIGIN_SEARCH};
    TRY(query_from_search(&indices->mapping, search, &indices->arena, &field.search));
    *accepted = field.search;
    return *accepted ? add_field(indices, field,
                                 (Field){.name = STR_EMPTY, .type = TYPE_BOOLEAN, .hidden = true})
                     : STATUS_OK;
}

static Status can_order(Source *source, const ScanKey *keys, size_t count, bool *can,
                        Error *error) {
    Indices *indices = (Indices *)source;
    ColumnNumbers columns = {0};
    for (size_t i = 0; i < count; i++) {
        TRY(columns_add(&columns, keys[i].column, &indices->arena));
    }
    *can = !indices->portions.count && columns.count == count;
    TRY(*can ? probe_ignored(indices, &columns, error) : STATUS_OK);
    for (size_t i = 0; i < count; i++) {
        const IndexField *field = &indices->mapping.fields.items[keys[i].column];
        *can &= field_is_exact(field) && field->has_doc_values;
    }
    bool is_missorted = false;
    TRY(*can ? probe_missorted(indices, keys, count, &is_missorted, error) : STATUS_OK);
    *can &= !is_missorted;
    return STATUS_OK;
}

// ---- Opening and closing

static Status add_metadata(Indices *indices, const Schema *asked) {
    static const char *const names[] = {"_id", "_index", "_version", "_ignored"};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        for (size_t k = 0; k < asked->count; k++) {
            Field field = asked->items[k];
            if (str_equal(field.name, str_from(names[i]))) {
                field.multivalued = str_is(field.name, "_ignored");
                TRY(add_field(
                    indices,
                    (IndexField){.name = names[i], .type = field.type, .origin = ORIGIN_HIT},
                    field));
                break;
            }
        }
    }
    return STATUS_OK;
}

Status indices_read_mapping(Indices *indices, const SourceConfig *config, Error *error) {
    const json_t *described = indices->described;
    TRY(cluster_identify(&indices->cluster, json_object_get(described, "about"), error));
    TRY(mapping_read(&indices->cluster, json_object_get(described, "indices"),
                     json_object_get(described, "capabilities"), &indices->arena,
                     &indices->mapping));
    indices->mapped_count = indices->mapping.fields.count;
    for (size_t i = 0; i < indices->mapped_count; i++) {
        const IndexField *mapped = &indices->mapping.fields.items[i];
        Field field = {.name = str_from(mapped->name),
                       .type = mapped->type,
                       .declared = true,
                       .conflict = mapped->conflict};
        TRY(LIST_PUSH(&indices->arena, &indices->source.schema, field));
    }
    return add_metadata(indices, &config->metadata);
}

static Status read_options(Indices *indices, const SourceConfig *config, Error *error) {
    const Options *options = &indices->cluster.options;
    int64_t own_quota = 0;
    TRY(options_integer(options, "max_slices", 1, 128, &indices->max_slices, error));
    TRY(options_integer(options, "page_size", 1, 1000000, &indices->page_size, error));
    TRY(options_integer(options, "keep_alive", 1, 86400, &indices->keep_alive_seconds, error));
    TRY(options_integer(options, "max_rows", 1, INT64_MAX, &indices->max_rows, error));
    if (config->cluster) { // a query may lower the engine's quota, but not raise it
        TRY(options_integer(&config->cluster->options, "max_rows", 1, INT64_MAX, &own_quota,
                            error));
    }
    indices->max_rows = own_quota ? MIN(indices->max_rows, own_quota) : indices->max_rows;
    indices->arrays = options_get(options, "arrays");
    return STATUS_OK;
}

static void close_indices(Source *self) {
    arena_free(&((Indices *)self)->arena);
    memory_free(self);
}

Status indices_create(const SourceConfig *config, const char *location, Indices **created,
                      Error *error) {
    static const Delegate delegate = {add_search, can_order, summary_open};
    Indices *indices;
    TRY_ALLOC(*created = indices = memory_alloc(config->context->budget, sizeof *indices));
    *indices =
        (Indices){.source = {.delegate = &delegate, .scan = open_scan, .close = close_indices},
                  .arena.budget = config->context->budget,
                  .max_slices = 8,
                  .keep_alive_seconds = 120};
    Arena *arena = &indices->arena;
    Str names;
    TRY(cluster_locate(config, location, arena, &indices->cluster, &names, error));
    // These would be another address in the cluster's API.
    if ((str_starts_with(names, STR("_")) && !str_is(names, "_all")) || str_is(names, ".") ||
        str_is(names, "..")) {
        return FAIL(error, STATUS_BAD_QUERY, "no index can have this name");
    }
    TRY_ALLOC(indices->names = url_encode(names, arena));
    TRY(read_options(indices, config, error));
    return line_open(&indices->cluster, arena, &indices->line, error);
}
