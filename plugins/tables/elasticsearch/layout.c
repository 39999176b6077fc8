#include "tables/elasticsearch/layout.h"

#include "tables/elasticsearch/probe.h"
#include "tables/elasticsearch/values.h"

enum {
    // One doc value costs the cluster about as much as sending this many fields of a source.
    FIELDS_PER_DOC_VALUE = 6,
    MOST_DOC_VALUES = 20,
};

static bool is_mapped(const IndexField *field) {
    return field->origin <= ORIGIN_NONE;
}

static size_t count_mapped(const Indices *indices, const ColumnNumbers *columns) {
    size_t count = 0;
    for (size_t i = 0; i < columns->count; i++) {
        count += is_mapped(&indices->mapping.fields.items[columns->items[i]]);
    }
    return count;
}

// Doc values lose the order and the repeats of an array, so they serve only where there is none.
static Status prefers_doc_values(Indices *indices, const Retrieval *retrieval, Arena *arena,
                                 bool *prefers, Error *error) {
    size_t wanted = count_mapped(indices, &retrieval->columns);
    *prefers = wanted <= MOST_DOC_VALUES &&
               wanted * FIELDS_PER_DOC_VALUE <= indices->mapped_count &&
               rule_enabled(indices->cluster.context, "read_doc_values");
    TRY(*prefers ? probe_ignored(indices, &retrieval->columns, error) : STATUS_OK);
    Findings findings = {0};
    for (size_t i = 0; *prefers && i < retrieval->columns.count; i++) {
        const IndexField *field = &indices->mapping.fields.items[retrieval->columns.items[i]];
        Finding *finding;
        if (is_mapped(field)) {
            *prefers = field_is_exact(field) && field->has_doc_values;
            TRY(findings_add(&findings, retrieval->columns.items[i], arena, &finding));
        }
    }
    TRY(*prefers ? probe_fields(indices, retrieval->query, &findings, error) : STATUS_OK);
    for (size_t i = 0; i < findings.fields.count; i++) {
        *prefers &= findings.fields.items[i].is_single;
    }
    return STATUS_OK;
}

static Status find_slot(Layout *layout, const char *path, bool takes_objects, Arena *arena,
                        uint32_t *slot) {
    TRY_ALLOC(path);
    *slot = (uint32_t)json_integer_at(layout->slots, path, (int64_t)layout->takes_objects.count);
    if (*slot == layout->takes_objects.count) {
        TRY(json_put(layout->slots, path, json_integer(*slot)));
        TRY(LIST_PUSH(arena, &layout->takes_objects, false));
    }
    layout->takes_objects.items[*slot] |= takes_objects;
    return STATUS_OK;
}

// Appends to a list among the request's members, and takes over the item.
static Status request_item(Layout *layout, const char *list, json_t *item) {
    if (!json_object_get(layout->request, list) && json_put(layout->request, list, json_array())) {
        json_decref(item);
        return STATUS_NO_MEMORY;
    }
    return json_push(json_object_get(layout->request, list), item);
}

static Status place_search(Layout *layout, const Retrieval *retrieval, uint32_t column,
                           Arena *arena) {
    Placement *placement = &layout->placements[column];
    const char *name;
    TRY_ALLOC(name = arena_printf(arena, "%u", column));
    const json_t *verdict = json_object_get(retrieval->verdicts, name);
    if (verdict) {
        placement->verdict = json_is_true(verdict);
        return STATUS_OK;
    }
    TRY(json_push(layout->named_queries,
                  json_pack("{s{sOss}}", "bool", "filter",
                            layout->indices->mapping.fields.items[column].search, "_name", name)));
    return find_slot(layout, "matched_queries", false, arena, &placement->slot);
}

static Status place_field(Layout *layout, const IndexField *field, Placement *placement,
                          Arena *arena, Error *error) {
    const char *path = field->name;
    switch (placement->origin) {
    case ORIGIN_SOURCE:
        path = arena_printf(arena, "_source.%s", field->path);
        TRY(request_item(layout, "_source", json_string(field->path)));
        break;
    case ORIGIN_FIELDS:
    case ORIGIN_DOC_VALUES:
        path = arena_printf(arena, "fields.%s", field->name);
        TRY(request_item(layout, placement->origin == ORIGIN_FIELDS ? "fields" : "docvalue_fields",
                         json_pack("{ssss*}", "field", field->name, "format",
                                   field->holds_dates ? DATE_SPELLING : NULL)));
        break;
    case ORIGIN_STORED:
        path = arena_printf(arena, "fields.%s", field->name);
        TRY(request_item(layout, "stored_fields", json_string(field->name)));
        break;
    case ORIGIN_HIT:
        TRY(strcmp(path, "_version") == 0 ? json_put(layout->request, "version", json_true())
                                          : STATUS_OK);
        break;
    default:
        return FAIL(error, STATUS_BAD_DATA,
                    "field [%s] is not kept in _source, doc values or stored fields, so it cannot "
                    "be read; DROP it",
                    field->name);
    }
    return find_slot(layout, path, field->takes_objects, arena, &placement->slot);
}

// Filtering a source costs the cluster three times as much as sending it, even for 2 fields of 100.
static bool leaves_out_bulk(const Layout *layout) {
    bool leaves_out = false;
    for (size_t i = 0; i < layout->indices->mapped_count; i++) {
        const IndexField *field = &layout->indices->mapping.fields.items[i];
        bool is_read = layout->placements[i].slot != SORT_SLOT;
        if (is_read && field->takes_objects) {
            return false; // a filter would spell them anew
        }
        leaves_out |= field->is_bulky && !is_read;
    }
    return leaves_out;
}

static Status finish_request(Layout *layout) {
    json_t *request = layout->request;
    size_t included = json_array_size(json_object_get(request, "_source"));
    bool is_filtered = included && leaves_out_bulk(layout) &&
                       rule_enabled(layout->indices->cluster.context, "filter_source");
    // Without stored fields, the cluster need not decompress the documents at all.
    bool needs_stored = included || json_object_get(request, "fields") ||
                        json_object_get(request, "stored_fields") ||
                        json_object_get(layout->slots, "_id") ||
                        json_object_get(layout->slots, "_ignored");
    TRY(is_filtered ? STATUS_OK : json_put(request, "_source", json_boolean(included)));
    return needs_stored ? STATUS_OK : json_put(request, "stored_fields", json_string("_none_"));
}

Status layout_choose(Indices *indices, const Retrieval *retrieval, bool may_probe, Arena *arena,
                     Layout *layout, Error *error) {
    *layout = (Layout){.indices = indices};
    bool uses_doc_values = false;
    uint32_t sort_slot;
    TRY(may_probe ? prefers_doc_values(indices, retrieval, arena, &uses_doc_values, error)
                  : STATUS_OK);
    TRY(json_keep(arena, json_object(), &layout->request));
    TRY(json_keep(arena, json_object(), &layout->slots));
    TRY(json_keep(arena, json_array(), &layout->named_queries));
    TRY_ALLOC(layout->placements = ARENA_ZEROED(arena, Placement, indices->mapping.fields.count));
    TRY(find_slot(layout, "sort", false, arena, &sort_slot));
    for (size_t i = 0; i < retrieval->columns.count; i++) {
        uint32_t column = retrieval->columns.items[i];
        const IndexField *field = &indices->mapping.fields.items[column];
        Placement *placement = &layout->placements[column];
        *placement =
            (Placement){uses_doc_values && is_mapped(field) ? ORIGIN_DOC_VALUES : field->origin,
                        .slot = NO_SLOT};
        TRY(field->search ? place_search(layout, retrieval, column, arena)
                          : place_field(layout, field, placement, arena, error));
    }
    return finish_request(layout);
}
