#include "stripe.h"

// Streams lie one after another, in the order of the stripe's footer.
static Status locate_streams(Stripe *stripe, const StoredStripe *stored, Error *error) {
    size_t node_count = stripe->file->layout.node_count;
    if (stripe->footer->n_encodings < node_count) {
        return FAIL_DAMAGED(error, "its footer lacks columns");
    }
    TRY_ALLOC(stripe->columns = ARENA_ZEROED(&stripe->arena, StripeColumn, node_count));
    uint64_t offset = stored->offset;
    uint64_t end = offset + stored->index_size + stored->data_size;
    for (size_t i = 0; i < stripe->footer->n_streams; i++) {
        const StoredStream *stream = stripe->footer->streams[i];
        if (offset == 0 || stream->size > end - offset || stream->column >= node_count) {
            return FAIL_DAMAGED(error, "a stream lies outside the stripe or its columns");
        }
        if (stream->kind < STREAM_KIND_COUNT) {
            stripe->columns[stream->column].streams[stream->kind] =
                (ByteRange){(int64_t)offset, (int64_t)stream->size};
        }
        offset += stream->size;
    }
    return STATUS_OK;
}

static ByteRange footer_range(const StoredStripe *stored) {
    return (ByteRange){(int64_t)(stored->offset + stored->index_size + stored->data_size),
                       (int64_t)stored->footer_size};
}

Status stripe_open(Stripe *stripe, const OrcFile *file, size_t number, Error *error) {
    const StoredStripe *stored = file->footer->stripes[number];
    uint64_t group_rows = file->footer->group_rows ? file->footer->group_rows : stored->rows;
    *stripe = (Stripe){.file = file,
                       .number = number,
                       .rows = (int64_t)stored->rows,
                       .group_rows = (int64_t)group_rows,
                       .group_count = (stored->rows + group_rows - 1) / group_rows,
                       .chunks = file_chunk_source(file),
                       .scratch.budget = file->context->budget,
                       .arena.budget = file->context->budget};
    Status status = message_read(MESSAGE(stripe_footer, "its footer"), &stripe->chunks,
                                 footer_range(stored), &stripe->arena, &stripe->footer, error);
    status = status ? status : locate_streams(stripe, stored, error);
    return status ? error_prefix(error, status, "stripe %zu", number) : STATUS_OK;
}

void stripe_close(Stripe *stripe) {
    arena_free(&stripe->arena);
    buffer_free(&stripe->scratch);
    chunk_source_close(&stripe->chunks);
}

Status stripe_index(Stripe *stripe, const Node *node, const StoredIndex **index, Error *error) {
    StripeColumn *column = &stripe->columns[node->id];
    if (!column->index) {
        TRY(message_read(MESSAGE(index, "the row index"), &stripe->chunks,
                         column->streams[STREAM_ROW_INDEX], &stripe->arena, &column->index, error));
    }
    *index = column->index->n_entries == stripe->group_count ? column->index : NULL;
    return STATUS_OK;
}

// A column needs the nodes above its own and those below, which are numbered next.
static void mark_nodes(const Layout *layout, const Node *node, bool *needed) {
    needed[node->id] = true;
    for (const Node *above = node->parent; above; above = above->parent) {
        needed[above->id] = true;
    }
    for (size_t id = node->id + 1;
         id < layout->node_count && layout->nodes[id].parent->id >= node->id; id++) {
        needed[id] = true;
    }
}

Status stripe_prefetch(Stripe *stripe, Demand demand, int64_t most_per_stream, Prefetch **prefetch,
                       Error *error) {
    const OrcFile *file = stripe->file;
    const Layout *layout = &file->layout;
    bool *needed;
    TRY_ALLOC(needed = ARENA_ZEROED(&stripe->arena, bool, layout->node_count));
    for (size_t i = 0; i < demand.column_count; i++) {
        mark_nodes(layout, layout->columns.items[demand.columns[i]], needed);
    }
    LIST(ByteRange) ranges = {0};
    for (size_t id = 0; id < layout->node_count; id++) {
        for (size_t kind = 0; needed[id] && kind <= STREAM_ROW_INDEX; kind++) {
            ByteRange stream = stripe->columns[id].streams[kind];
            stream.size = MIN(stream.size, most_per_stream);
            TRY(stream.size ? LIST_PUSH(&stripe->arena, &ranges, stream) : STATUS_OK);
        }
    }
    return file->input->prefetch(file->input, ranges.items, ranges.count, prefetch, error);
}

Status stripe_blame(const Stripe *stripe, uint32_t column, Status status, Error *error) {
    if (status != STATUS_BAD_DATA && status != STATUS_SCHEMA_CHANGED) {
        return status;
    }
    return error_prefix(error, status, "column \"%.*s\", stripe %zu",
                        STR_ARGS(stripe->file->layout.schema.items[column].name), stripe->number);
}
