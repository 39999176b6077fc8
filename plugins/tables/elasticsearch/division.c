#include "tables/elasticsearch/division.h"

#include "base/wire.h"
#include "tables/elasticsearch/slices.h"

typedef struct {
    Str snapshot;
    Str described;
    Str shapes; // a byte for each mapped field
} View;

enum { SHAPE_LIST = 1, SHAPE_GUESSED = 2 };

static Status wire_view(Wire *wire, View *view) {
    wire_text(wire, &view->snapshot);
    wire_text(wire, &view->described);
    wire_text(wire, &view->shapes);
    return wire_finish(wire);
}

static Status wire_slice(Wire *wire, Slice *slice) {
    const char *index = slice->index ? slice->index : "";
    wire_c_string(wire, &index);
    slice->index = *index ? index : NULL;
    WIRE_NUMBER(wire, slice->id, INT16_MAX);
    WIRE_NUMBER(wire, slice->count, INT16_MAX);
    WIRE_NUMBER(wire, slice->shards, INT32_MAX);
    return wire_finish(wire);
}

static Status pack(Indices *indices, const SliceList *slices, Buffer *bytes, Arena *arena,
                   Division *division, Error *error) {
    for (size_t i = 0; i < slices->count; i++) {
        Portion portion = {.size = COUNT_UNKNOWN};
        TRY(wire_slice(&(Wire){.out = bytes}, &slices->items[i]));
        TRY(arena_copy_str(arena, buffer_str(bytes), &portion.token));
        TRY(LIST_PUSH(arena, &division->portions, portion));
        bytes->length = 0;
    }
    char *shapes;
    TRY_ALLOC(shapes = arena_alloc(arena, indices->mapped_count));
    for (size_t i = 0; i < indices->mapped_count; i++) {
        const Field *field = &indices->source.schema.items[i];
        shapes[i] = (char)(field->multivalued * SHAPE_LIST | field->provisional * SHAPE_GUESSED);
    }
    View view = {.shapes = {shapes, indices->mapped_count}};
    TRY(snapshot_id(indices->snapshot, arena, &view.snapshot, error));
    TRY(json_spell(indices->described, arena, &view.described));
    TRY(wire_view(&(Wire){.out = bytes}, &view));
    return arena_copy_str(arena, buffer_str(bytes), &division->view);
}

// A node would count a quota for its own share alone.
Status division_make(Source *self, const ScanRequest *request, Arena *arena, Division *division,
                     Error *error) {
    Indices *indices = (Indices *)self;
    if (request->order_count || request->rows_to_pass || indices->max_rows ||
        !indices->mapping.shard_count) {
        return STATUS_OK;
    }
    Translation filter;
    SliceList slices = {0};
    int64_t total;
    TRY(query_from_filter(&indices->mapping,
                          request->skip_methods & SKIP_BY_QUERY ? request->filter : NULL, arena,
                          &filter));
    TRY(slices_plan(indices, filter.query, arena, &slices, &total, error));
    Buffer bytes = {.budget = arena->budget};
    Status status =
        slices.count ? pack(indices, &slices, &bytes, arena, division, error) : STATUS_OK;
    buffer_free(&bytes);
    return status;
}

static Status unpack(Indices *indices, const SourceConfig *config, const Division *division,
                     Error *error) {
    Arena *arena = &indices->arena;
    View view;
    TRY(wire_view(&(Wire){.in = division->view, .arena = arena}, &view));
    for (size_t i = 0; i < division->portions.count; i++) {
        Slice slice = {0};
        TRY(wire_slice(&(Wire){.in = division->portions.items[i].token, .arena = arena}, &slice));
        TRY(LIST_PUSH(arena, &indices->portions, slice));
    }
    TRY(json_parse_object(view.described, arena, &indices->described, error));
    TRY(indices_read_mapping(indices, config, error));
    if (view.shapes.length != indices->mapped_count) {
        return STATUS_BAD_DATA;
    }
    for (size_t i = 0; i < indices->mapped_count; i++) {
        indices->source.schema.items[i].multivalued = view.shapes.data[i] & SHAPE_LIST;
        indices->source.schema.items[i].provisional = view.shapes.data[i] & SHAPE_GUESSED;
        indices->mapping.fields.items[i].is_guessed_scalar = !(view.shapes.data[i] & SHAPE_LIST);
    }
    if (!indices->portions.count) {
        indices->mapping.shard_count = 0;
    }
    return snapshot_borrow(&indices->cluster, view.snapshot, indices->keep_alive_seconds, arena,
                           &indices->snapshot);
}

Status division_adopt(Indices *indices, const SourceConfig *config, const Division *division,
                      Error *error) {
    Status status = unpack(indices, config, division, error);
    return status == STATUS_BAD_DATA ? FAIL(error, status, "the view of the indices is damaged")
                                     : status;
}
