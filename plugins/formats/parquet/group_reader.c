// Cuts batches, and hands each column to the loader of its kind.
#include "group_reader.h"

#include "columns.h"

enum {
    // A batch ends early with a page, which spares joining two, unless it would be smaller than
    // this.
    SMALLEST_CUT_BATCH = 256,
    // Very wide rows come in shorter batches, since every later step holds a batch of them.
    BATCH_CELLS = 1 << 20,
};

Status group_reader_chunk(GroupReader *reader, const Leaf *leaf, ChunkReader **chunk,
                          Error *error) {
    ChunkReader **slot = &reader->chunks[leaf - reader->group->file->layout.leaves];
    if (!*slot) {
        TRY(chunk_open(reader->group, leaf, &reader->arena, slot, error));
        (*slot)->wants_few_rows = reader->wants_few_rows;
        TRY(LIST_PUSH(&reader->arena, &reader->opened, *slot));
    }
    *chunk = *slot;
    return STATUS_OK;
}

Status group_reader_place(const GroupReader *reader, const Leaf *leaf, Status status,
                          Error *error) {
    if (status != STATUS_BAD_DATA && status != STATUS_SCHEMA_CHANGED) {
        return status;
    }
    return error_prefix(error, status, "column \"%.*s\", row group %td",
                        STR_ARGS(leaf->column_name),
                        reader->group - reader->group->file->row_groups);
}

static Status next_batch(Reader *self, Batch *batch, UNUSED Error *error) {
    GroupReader *reader = (GroupReader *)self;
    RowRanges *ranges = &reader->ranges;
    while (ranges->count && ranges->items->first >= ranges->items->end) {
        ranges->items++;
        ranges->count--;
    }
    if (ranges->count == 0) {
        *batch = (Batch){0};
        return STATUS_OK;
    }
    RowRange *range = ranges->items;
    int64_t rows = MIN(range->end - range->first, reader->batch_rows);
    for (size_t i = 0; i < reader->opened.count; i++) {
        int64_t in_page = reader->opened.items[i]->page_end - range->first;
        if (in_page >= SMALLEST_CUT_BATCH) {
            rows = MIN(rows, in_page);
        }
    }
    *batch = reader->batch = (Batch){.first_row = range->first, .rows = (uint32_t)rows};
    range->first += rows;
    return STATUS_OK;
}

static Status load_node(GroupReader *reader, const Node *node, Selection selection, Arena *arena,
                        const Vector **vector, Error *error) {
    const Leaf *leaves = &reader->group->file->layout.leaves[node->first_leaf];
    if (node->kind == NODE_LEAF && leaves->type == TYPE_NULL) {
        TRY_ALLOC(*vector = vector_constant(TYPE_NULL, NULL, selection.count, arena));
        return STATUS_OK;
    }
    for (uint32_t i = 0; i < node->leaf_count; i++) {
        ChunkReader *chunk;
        TRY(group_reader_chunk(reader, &leaves[i], &chunk, error));
    }
    ChunkReader *const *chunks = &reader->chunks[node->first_leaf];
    int64_t first_row = reader->batch.first_row;
    if (node->kind != NODE_LEAF) {
        return map_load(node, chunks, first_row, selection, arena, vector, error);
    }
    return (leaves->max_repetition ? list_load : flat_load)(*chunks, first_row, selection, arena,
                                                            vector, error);
}

static Status load_column(Reader *self, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    GroupReader *reader = (GroupReader *)self;
    const Layout *layout = &reader->group->file->layout;
    const Node *node = layout->columns.items[column];
    Status status = load_node(reader, node, selection, arena, vector, error);
    reader->failed |= status != STATUS_OK;
    return group_reader_place(reader, &layout->leaves[node->first_leaf], status, error);
}

void group_reader_free(GroupReader *reader) {
    arena_free(&reader->arena);
    memory_free(reader);
}

static void close_reader(Reader *self) {
    group_reader_free((GroupReader *)self);
}

Status group_reader_resume(GroupReader *reader, RowRange range) {
    reader->ranges = (RowRanges){0};
    reader->end = range.end;
    return LIST_PUSH(&reader->arena, &reader->ranges, range);
}

Status group_reader_open(const RowGroup *group, RowRange range, size_t column_count,
                         GroupReader **opened) {
    Budget *budget = group->file->context->budget;
    size_t rows = BATCH_CELLS / MAX(column_count, 1);
    GroupReader *reader;
    TRY_ALLOC(reader = memory_alloc(budget, sizeof *reader));
    *reader = (GroupReader){.base = {next_batch, load_column, close_reader},
                            .group = group,
                            .wants_few_rows = range.end - range.first < MIN(PAGE_ROWS, group->rows),
                            .batch_rows = (uint32_t)MIN(MAX(rows, SMALLEST_CUT_BATCH), PAGE_ROWS),
                            .arena.budget = budget};
    reader->chunks = ARENA_ZEROED(&reader->arena, ChunkReader *, group->file->layout.leaf_count);
    if (!reader->chunks || group_reader_resume(reader, range)) {
        group_reader_free(reader);
        return STATUS_NO_MEMORY;
    }
    *opened = reader;
    return STATUS_OK;
}
