#include "tables/elasticsearch/slices.h"

enum { MOST_INDICES = 65000 };

Slice slice_whole(const Indices *indices) {
    return (Slice){.count = 1, .shards = (int)MIN(indices->mapping.shard_count, INT32_MAX)};
}

static Status cut(const Indices *indices, Slice whole, Arena *arena, SliceList *slices) {
    int count = indices->cluster.can_slice ? (int)MIN(whole.shards, indices->max_slices) : 1;
    for (int id = 0; id < count; id++) {
        Slice slice = {whole.index, id, count, (whole.shards + count - 1) / count};
        TRY(LIST_PUSH(arena, slices, slice));
    }
    return STATUS_OK;
}

static Status cut_each_index(const Indices *indices, const json_t *reply, Arena *arena,
                             SliceList *slices) {
    const json_t *buckets = JSON_AT(reply, "aggregations", "indices", "buckets");
    for (size_t i = 0; i < json_array_size(buckets); i++) {
        Slice whole = slice_whole(indices);
        whole.index = json_str_at(json_array_get(buckets, i), "key").data;
        int64_t shards = json_integer_at(indices->mapping.shards, whole.index, 0);
        whole.shards = shards ? (int)shards : whole.shards;
        // One that is newer than the mapping is read whole.
        TRY(shards ? cut(indices, whole, arena, slices) : LIST_PUSH(arena, slices, whole));
    }
    return STATUS_OK;
}

// Elasticsearch numbers the shards of a point in time from first to last, and OpenSearch those of
// each index. There, each index that has matches gets slices of its own.
Status slices_plan(Indices *indices, json_t *query, Arena *arena, SliceList *slices, int64_t *total,
                   Error *error) {
    bool by_index = indices->cluster.is_opensearch && json_object_size(indices->mapping.shards) > 1;
    Inquiry inquiry = {.query = query, .counts = true};
    json_t *reply;
    if (by_index) {
        TRY(json_keep(
            arena,
            json_pack("{s{s{sssi}}}", "indices", "terms", "field", "_index", "size", MOST_INDICES),
            &inquiry.aggregations));
    }
    TRY(indices_ask(indices, inquiry, arena, &reply, error));
    TRY(reply_total(reply, total, error));
    if (!*total) {
        return STATUS_OK;
    }
    return by_index ? cut_each_index(indices, reply, arena, slices)
                    : cut(indices, slice_whole(indices), arena, slices);
}

Status slice_spell(Slice slice, json_t *query, Arena *arena, Inquiry *inquiry) {
    *inquiry = (Inquiry){.query = query};
    if (slice.index) {
        TRY(json_keep(
            arena,
            json_pack("{s{s[O{s{ss}}]}}", "bool", "filter", query, "term", "_index", slice.index),
            &inquiry->query));
    }
    return slice.count > 1
               ? json_keep(arena, json_pack("{sisi}", "id", slice.id, "max", slice.count),
                           &inquiry->slice)
               : STATUS_OK;
}

Status slice_count(Indices *indices, const Line *line, Slice slice, json_t *query, int64_t *total,
                   Error *error) {
    Arena arena = {.budget = indices->arena.budget};
    Inquiry inquiry;
    json_t *reply;
    int64_t count = 0;
    Status status = slice_spell(slice, query, &arena, &inquiry);
    inquiry.counts = true;
    status =
        status ? status : snapshot_ask(indices->snapshot, line, inquiry, &arena, &reply, error);
    status = status ? status : reply_total(reply, &count, error);
    arena_free(&arena);
    *total += MIN(count, INT64_MAX - *total);
    return status;
}
