#include "snapshots.h"

#include <stdlib.h>

#include "data/builder.h"

enum {
    COMMITTED_AT,
    SNAPSHOT_ID,
    PARENT_ID,
    SEQUENCE_NUMBER,
    OPERATION,
    IS_CURRENT,
    REFS,
    SUMMARY
};

static Field fields[] = {
    [COMMITTED_AT] = {.name = {"committed_at", 12}, .type = TYPE_DATE},
    [SNAPSHOT_ID] = {.name = {"snapshot_id", 11}, .type = TYPE_LONG},
    [PARENT_ID] = {.name = {"parent_id", 9}, .type = TYPE_LONG},
    [SEQUENCE_NUMBER] = {.name = {"sequence_number", 15}, .type = TYPE_LONG},
    [OPERATION] = {.name = {"operation", 9}, .type = TYPE_KEYWORD},
    [IS_CURRENT] = {.name = {"is_current", 10}, .type = TYPE_BOOLEAN},
    [REFS] = {.name = {"refs", 4}, .type = TYPE_KEYWORD, .multivalued = true},
    [SUMMARY] = {.name = {"summary", 7}, .type = TYPE_KEYWORD},
};

Schema snapshots_schema(void) {
    return (Schema){fields, COUNT_OF(fields), COUNT_OF(fields)};
}

// There is one split, and it is read once.
typedef struct {
    Scan scan;
    Split split;
    Reader reader;
    const json_t *metadata;
    bool split_given;
    Batch batch;
} Listing;

#define LISTING_OF(pointer, member) ((Listing *)((char *)(pointer)-offsetof(Listing, member)))

static Status add_text(VectorBuilder *builder, Str text) {
    Value value;
    TRY(arena_copy_str(builder->arena, text, &value.str));
    return text.length ? builder_add(builder, value) : STATUS_OK;
}

static Status add_refs(VectorBuilder *builder, const json_t *metadata, int64_t id) {
    const char *name;
    json_t *ref;
    json_object_foreach(json_object_get(metadata, "refs"), name, ref) {
        TRY(json_integer_at(ref, "snapshot-id", ~id) == id ? add_text(builder, str_from(name))
                                                           : STATUS_OK);
    }
    return STATUS_OK;
}

static Status add_summary(VectorBuilder *builder, const json_t *summary) {
    if (!json_is_object(summary)) {
        return STATUS_OK;
    }
    char *text;
    TRY_ALLOC(text = json_dumps(summary, JSON_COMPACT));
    Status status = add_text(builder, str_from(text));
    free(text);
    return status;
}

static Status add_cell(VectorBuilder *builder, const json_t *metadata, const json_t *snapshot,
                       uint32_t column) {
    static const char *const keys[] = {[COMMITTED_AT] = "timestamp-ms",
                                       [SNAPSHOT_ID] = "snapshot-id",
                                       [PARENT_ID] = "parent-snapshot-id",
                                       [SEQUENCE_NUMBER] = "sequence-number"};
    const json_t *summary = json_object_get(snapshot, "summary");
    int64_t id = json_integer_at(snapshot, "snapshot-id", -1);
    switch (column) {
    case OPERATION:
        return add_text(builder, json_str_at(summary, "operation"));
    case IS_CURRENT:
        return builder_add(
            builder,
            (Value){.boolean = json_integer_at(metadata, "current-snapshot-id", ~id) == id});
    case REFS:
        return add_refs(builder, metadata, id);
    case SUMMARY:
        return add_summary(builder, summary);
    default: {
        const json_t *number = json_object_get(snapshot, keys[column]);
        return json_is_integer(number)
                   ? builder_add(builder, (Value){.int64 = json_integer_value(number)})
                   : STATUS_OK;
    }
    }
}

static Status load(Reader *self, uint32_t column, Selection selection, Arena *arena,
                   const Vector **vector, UNUSED Error *error) {
    const Listing *listing = LISTING_OF(self, reader);
    const json_t *snapshots = json_object_get(listing->metadata, "snapshots");
    VectorBuilder builder;
    TRY(builder_start(&builder, fields[column].type, selection.count, arena));
    for (uint32_t i = 0; i < selection.count; i++) {
        size_t row = (size_t)listing->batch.first_row + selection_row(selection, i);
        TRY(add_cell(&builder, listing->metadata, json_array_get(snapshots, row), column));
        builder_end_row(&builder);
    }
    TRY_ALLOC(*vector = builder_finish(&builder));
    return STATUS_OK;
}

static Status next_batch(Reader *self, Batch *batch, UNUSED Error *error) {
    Listing *listing = LISTING_OF(self, reader);
    int64_t first = listing->batch.first_row + listing->batch.rows;
    *batch = listing->batch =
        (Batch){.first_row = first,
                .rows = (uint32_t)MIN(listing->split.statistics.rows - first, PAGE_ROWS)};
    return STATUS_OK;
}

static Status read_split(Split *self, UNUSED RowRange range, Reader **reader, UNUSED Error *error) {
    *reader = &LISTING_OF(self, split)->reader;
    return STATUS_OK;
}

static Status next_split(Scan *self, Split **split, UNUSED Error *error) {
    Listing *listing = (Listing *)self;
    *split = listing->split_given ? NULL : &listing->split;
    listing->split_given = true;
    return STATUS_OK;
}

static void close_reader(UNUSED Reader *self) {
}

static void close_split(UNUSED Split *self) {
}

static void close_scan(Scan *self) {
    memory_free(self);
}

Status snapshots_scan(const Table *table, Scan **scan) {
    Listing *listing;
    TRY_ALLOC(listing = memory_alloc(table->context->budget, sizeof *listing));
    size_t count = json_array_size(json_object_get(table->metadata, "snapshots"));
    *listing = (Listing){
        .scan = {.next_split = next_split, .close = close_scan},
        .split = {.statistics.rows = (int64_t)count, .read = read_split, .close = close_split},
        .reader = {next_batch, load, close_reader},
        .metadata = table->metadata};
    *scan = &listing->scan;
    return STATUS_OK;
}
