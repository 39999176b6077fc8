#include "prefetch.h"

// The part of a buffer that some rows take is a guess where values vary in length.
enum { GUESS_MARGIN = 64 << 10 };

typedef struct {
    const RecordBatch *batch;
    RowRange rows;
    Arena arena;
    LIST(ByteRange) ranges;
} Gathering;

static Status add_buffers(Gathering *gathering, const IpcField *field, bool with_children) {
    const RecordBatch *batch = gathering->batch;
    const BatchArray *array = &batch->arrays[field->node];
    for (size_t i = 0; i < array->buffer_count; i++) {
        IpcBuffer place = array->buffers[i].place;
        double per_row = (double)place.length / (double)MAX(batch->rows, 1);
        int64_t first = MAX((int64_t)(per_row * (double)gathering->rows.first) - GUESS_MARGIN, 0);
        int64_t end =
            MIN((int64_t)(per_row * (double)gathering->rows.end) + GUESS_MARGIN, place.length);
        ByteRange range = {batch->body_offset + place.offset + first, end - first};
        TRY(LIST_PUSH(&gathering->arena, &gathering->ranges, range));
    }
    for (size_t i = 0; with_children && i < field->child_count; i++) {
        TRY(add_buffers(gathering, &field->children[i], true));
    }
    return STATUS_OK;
}

Status batch_prefetch(const RecordBatch *batch, const IpcSchema *schema, RowRange rows,
                      Demand demand, Prefetch **prefetch, Error *error) {
    Gathering gathering = {batch, rows, .arena.budget = batch->arena->budget};
    Status status = STATUS_OK;
    for (size_t i = 0; i < demand.column_count && !status; i++) {
        ColumnPath path = schema->paths.items[demand.columns[i]];
        for (size_t step = 0; step < path.depth && !status; step++) {
            status = add_buffers(&gathering, path.fields[step], step + 1 == path.depth);
        }
    }
    if (!status) {
        status = batch->file->prefetch(batch->file, gathering.ranges.items, gathering.ranges.count,
                                       prefetch, error);
    }
    arena_free(&gathering.arena);
    return status;
}
