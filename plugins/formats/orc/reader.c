#include "reader.h"

#include "data/builder.h"
#include "json.h"
#include "leaf.h"

// Passing over fewer rows than this is quicker than a seek.
enum { SHORTEST_SEEK = 1024 };

static Status read_node(Cursor *cursor, Slots slots, Arena *arena, const Vector **vector,
                        Error *error);

// Null items drop out, and the values of inner lists join their row's.
static Status gather_items(const Vector *items, uint32_t *offsets, uint32_t rows, Arena *arena,
                           const Vector **vector) {
    Selection sources;
    TRY_ALLOC(items = vector_flatten(items, arena));
    TRY_ALLOC(items = vector_expand(items, false, arena, &sources));
    for (uint32_t row = 1, kept = 0; sources.rows && row <= rows; row++) {
        while (kept < sources.count && sources.rows[kept] < offsets[row]) {
            kept++;
        }
        offsets[row] = kept;
    }
    VectorBuilder builder = {.type = items->type,
                             .arena = arena,
                             .values = (void *)items->values,
                             .value_count = offsets[rows],
                             .offsets = offsets,
                             .rows = rows};
    TRY_ALLOC(*vector = builder_finish(&builder));
    return STATUS_OK;
}

static Status read_list(Cursor *cursor, Slots slots, Arena *arena, const Vector **vector,
                        Error *error) {
    uint32_t *offsets;
    const Vector *items;
    TRY(cursor_read_offsets(cursor, slots, arena, &offsets, error));
    TRY(read_node(cursor->children, slots_filled(offsets[slots.count]), arena, &items, error));
    if (items->rows == 0) {
        TRY_ALLOC(*vector = vector_constant(items->type, NULL, slots.count, arena));
        return STATUS_OK;
    }
    return gather_items(items, offsets, slots.count, arena, vector);
}

static Status read_node(Cursor *cursor, Slots slots, Arena *arena, const Vector **vector,
                        Error *error) {
    if (node_is_json(cursor->node)) {
        return json_read(cursor, slots, arena, vector, error);
    }
    TRY(cursor_read_nulls(cursor, &slots, arena, error));
    switch (cursor->node->kind) {
    case KIND_STRUCT:
        return read_node(cursor->children, slots, arena, vector, error);
    case KIND_LIST:
        return read_list(cursor, slots, arena, vector, error);
    default:
        return leaf_read(cursor, slots, arena, vector, error);
    }
}

static Status advance_to(ColumnState *column, int64_t row, Error *error) {
    int64_t group_rows = column->root->stripe->group_rows;
    int64_t group = row / group_rows;
    if (group * group_rows - column->next_row >= SHORTEST_SEEK) {
        bool moved;
        TRY(cursor_seek(column->root, (size_t)group, &moved, error));
        column->next_row = moved ? group * group_rows : column->next_row;
    }
    return row > column->next_row
               ? cursor_skip(column->root, (uint64_t)(row - column->next_row), error)
               : STATUS_OK;
}

// Decodes from the first selected row to the last.
static Status load_rows(StripeReader *reader, uint32_t index, Selection selection, Arena *arena,
                        const Vector **vector, Error *error) {
    ColumnState *column = &reader->columns[index];
    if (!column->root) {
        const Node *node = reader->stripe.file->layout.columns.items[index];
        TRY(cursor_open(&reader->stripe, node, &column->root, error));
    }
    uint32_t first = selection_row(selection, 0);
    uint32_t span = selection_row(selection, selection.count - 1) - first + 1;
    TRY(advance_to(column, reader->first_row + first, error));
    column->next_row = reader->first_row + first + span;
    Slots slots = slots_filled(span);
    if (span > selection.count) {
        uint32_t *rows;
        TRY_ALLOC(rows = ARENA_ARRAY(arena, uint32_t, selection.count));
        for (size_t i = 0; i < selection.count; i++) {
            rows[i] = selection.rows[i] - first;
        }
        slots.wanted = (Selection){rows, selection.count};
    }
    TRY(read_node(column->root, slots, arena, vector, error));
    if (slots.wanted.rows) {
        TRY_ALLOC(*vector = vector_take(*vector, slots.wanted, arena));
    }
    return STATUS_OK;
}

static Status load_column(Reader *self, uint32_t column, Selection selection, Arena *arena,
                          const Vector **vector, Error *error) {
    StripeReader *reader = (StripeReader *)self;
    Status status = load_rows(reader, column, selection, arena, vector, error);
    return stripe_blame(&reader->stripe, column, status, error);
}

// The first row from `row` to `end` whose group is, or is not, skipped; or `end`.
static int64_t find_row(const StripeReader *reader, int64_t row, int64_t end, bool skipped) {
    int64_t group_rows = reader->stripe.group_rows;
    while (row < end && reader->skipped_groups[row / group_rows] != skipped) {
        row += group_rows - row % group_rows;
    }
    return MIN(row, end);
}

static Status next_batch(Reader *self, Batch *batch, UNUSED Error *error) {
    StripeReader *reader = (StripeReader *)self;
    RowRange *range = &reader->range;
    int64_t first =
        reader->skipped_groups ? find_row(reader, range->first, range->end, false) : range->first;
    int64_t end = MIN(first + PAGE_ROWS, range->end);
    range->first = reader->skipped_groups ? find_row(reader, first, end, true) : end;
    reader->first_row = first;
    *batch = (Batch){.first_row = first, .rows = (uint32_t)(range->first - first)};
    return STATUS_OK;
}

static void close_reader(Reader *self) {
    stripe_close(&((StripeReader *)self)->stripe);
    memory_free(self);
}

Status reader_open(const OrcFile *file, size_t stripe, RowRange range, StripeReader **opened,
                   Error *error) {
    StripeReader *reader;
    TRY_ALLOC(reader = memory_alloc(file->context->budget, sizeof *reader));
    *reader = (StripeReader){.base = {next_batch, load_column, close_reader}};
    Status status = stripe_open(&reader->stripe, file, stripe, error);
    reader->range = (RowRange){range.first, MIN(range.end, reader->stripe.rows)};
    reader->columns = ARENA_ZEROED(&reader->stripe.arena, ColumnState, file->layout.schema.count);
    if (status || !reader->columns) {
        close_reader(&reader->base);
        return status ? status : STATUS_NO_MEMORY;
    }
    *opened = reader;
    return STATUS_OK;
}
