#include "batch.h"

// The best that zstd can do, which is better than LZ4.
enum { HIGHEST_COMPRESSION_RATIO = 1 << 16 };

// What is left of the lists in a RecordBatch table.
typedef struct {
    RecordBatch *batch;
    int version;
    FlatVector nodes;
    FlatVector variadic_counts;
    size_t next_variadic;
    BodyBuffer *buffers;
    size_t buffers_left;
} Layout;

// SIZE_MAX when the table does not say.
static size_t count_buffers(Layout *layout, const IpcField *field) {
    switch (field->kind) {
    case ARROW_NULL:
    case ARROW_RUN_END_ENCODED:
        return 0;
    case ARROW_STRUCT:
    case ARROW_FIXED_SIZE_LIST:
        return 1;
    case ARROW_BINARY:
    case ARROW_LIST_VIEW:
        return 3;
    case ARROW_UNION:
        return 1 + (size_t)field->is_dense + (layout->version < IPC_VERSION_5);
    case ARROW_BINARY_VIEW: {
        if (layout->next_variadic == layout->variadic_counts.count) {
            return SIZE_MAX;
        }
        uint64_t count =
            load_u64(flat_items(layout->variadic_counts) + 8 * layout->next_variadic++);
        return count > UINT32_MAX ? SIZE_MAX : 2 + count;
    }
    default:
        return 2;
    }
}

// Most kinds have a value or an offset for each slot, in their second buffer. Readers take memory
// by the number of slots before they come to that.
static bool has_room(const RecordBatch *batch, const IpcField *field) {
    const BatchArray *array = &batch->arrays[field->node];
    size_t bits = field->kind == ARROW_BOOL ? 1 : field->width * 8;
    if (array->buffer_count < 2 || field->kind == ARROW_UNION || bits == 0) {
        return true;
    }
    size_t growth = batch->codec == CODEC_NONE ? 1 : HIGHEST_COMPRESSION_RATIO;
    return (size_t)array->length <=
           array_bytes((size_t)array->buffers[1].place.length, 8 * growth) / bits;
}

static bool lay_out(Layout *layout, const IpcField *field) {
    size_t count = count_buffers(layout, field);
    if (field->node >= layout->nodes.count || count > layout->buffers_left) {
        return false;
    }
    IpcNode node;
    memcpy(&node, flat_items(layout->nodes) + field->node * sizeof node, sizeof node);
    size_t unused = field->kind == ARROW_UNION && layout->version < IPC_VERSION_5;
    layout->batch->arrays[field->node] =
        (BatchArray){.length = node.length,
                     .has_nulls = node.null_count != 0 && count && field->kind != ARROW_UNION,
                     .buffers = layout->buffers + unused,
                     .buffer_count = count - unused};
    layout->buffers += count;
    layout->buffers_left -= count;
    for (size_t i = 0; i < field->child_count; i++) {
        if (!lay_out(layout, &field->children[i])) {
            return false;
        }
    }
    return node.length >= 0 && node.length < INT64_MAX && has_room(layout->batch, field);
}

static Status place_buffers(Layout *layout, FlatVector places, int64_t body_length, Error *error) {
    TRY_ALLOC(layout->buffers = ARENA_ZEROED(layout->batch->arena, BodyBuffer, places.count));
    layout->buffers_left = places.count;
    for (size_t i = 0; i < places.count; i++) {
        IpcBuffer *place = &layout->buffers[i].place;
        memcpy(place, flat_items(places) + i * sizeof *place, sizeof *place);
        if (place->offset < 0 || place->length < 0 || place->length > body_length - place->offset) {
            return FAIL_DAMAGED(error, "a buffer lies outside its batch");
        }
    }
    return STATUS_OK;
}

static Status choose_codec(RecordBatch *batch, FlatTable compression, Error *error) {
    int64_t codec = flat_integer(compression, 0, 1, IPC_LZ4_FRAME);
    if ((codec != IPC_LZ4_FRAME && codec != IPC_ZSTD) || flat_integer(compression, 1, 1, 0)) {
        return FAIL(error, STATUS_BAD_DATA, "a batch has an unknown kind of compression");
    }
    batch->codec = !compression.at ? CODEC_NONE : codec == IPC_ZSTD ? CODEC_ZSTD : CODEC_LZ4_FRAME;
    return STATUS_OK;
}

Status batch_parse(RecordBatch *batch, Messages *messages, FlatTable table, const IpcField *fields,
                   size_t count, Arena *arena, Error *error) {
    *batch = (RecordBatch){.rows = flat_integer(table, BATCH_LENGTH, 8, 0),
                           .file = messages->container->file,
                           .body_offset = messages->body_offset,
                           .arena = arena};
    Layout layout = {.batch = batch,
                     .version = messages->version,
                     .nodes = flat_vector(table, BATCH_NODES, sizeof(IpcNode)),
                     .variadic_counts = flat_vector(table, BATCH_VARIADIC_COUNTS, 8)};
    TRY(choose_codec(batch, flat_table(table, BATCH_COMPRESSION), error));
    TRY(place_buffers(&layout, flat_vector(table, BATCH_BUFFERS, sizeof(IpcBuffer)),
                      messages->body_length, error));
    TRY_ALLOC(batch->arrays = ARENA_ZEROED(arena, BatchArray, layout.nodes.count));
    bool fits = batch->rows >= 0 && batch->rows <= UINT32_MAX && !table.input->damaged;
    for (size_t i = 0; fits && i < count; i++) {
        fits = lay_out(&layout, &fields[i]) && batch->arrays[fields[i].node].length == batch->rows;
    }
    if (!fits) {
        return FAIL_DAMAGED(error, "a batch does not fit the schema");
    }
    return batch->file->read_at ? STATUS_OK
                                : messages_read_body(messages, arena, &batch->body, error);
}

// Copies bytes of the body to aligned memory.
static Status copy_from_body(RecordBatch *batch, int64_t offset, size_t size, char *bytes,
                             Error *error) {
    TRY_ALLOC(bytes);
    if (batch->body) {
        memcpy(bytes, batch->body + offset, size);
    } else if (size) {
        TRY(batch->file->read_at(batch->file, batch->body_offset + offset, size, bytes, error));
    }
    return STATUS_OK;
}

// A compressed buffer starts with its full size, which is -1 if it was left as it is.
static Status decompress(RecordBatch *batch, Str stored, Str *whole, Error *error) {
    int64_t size = stored.length >= 8 ? (int64_t)load_u64(stored.data) : INT64_MIN;
    if (size < -1 || size / HIGHEST_COMPRESSION_RATIO > (int64_t)stored.length) {
        return FAIL_DAMAGED(error, "a compressed buffer has an impossible size");
    }
    stored = str_slice(stored, 8, stored.length);
    CodecOutput output = {.capacity = size < 0 ? stored.length : (size_t)size};
    TRY_ALLOC(output.data = arena_alloc(batch->arena, output.capacity + MEMORY_PADDING));
    if (output.capacity) {
        TRY(codec_decompress(size < 0 ? CODEC_NONE : batch->codec, stored, &output, error));
    }
    *whole = (Str){output.data, output.size};
    return STATUS_OK;
}

static Status load_whole(RecordBatch *batch, BodyBuffer *buffer, Error *error) {
    size_t size = (size_t)buffer->place.length;
    bool compressed = batch->codec != CODEC_NONE && size;
    if (!compressed && batch->body && buffer->place.offset % IPC_ALIGNMENT == 0) {
        buffer->whole = (Str){batch->body + buffer->place.offset, size};
        return STATUS_OK;
    }
    char *bytes =
        compressed ? memory_alloc(batch->arena->budget, size) : arena_alloc(batch->arena, size);
    Status status = copy_from_body(batch, buffer->place.offset, size, bytes, error);
    if (compressed) {
        status = status ? status : decompress(batch, (Str){bytes, size}, &buffer->whole, error);
        memory_free(bytes);
    } else if (!status) {
        buffer->whole = (Str){bytes, size};
    }
    return status;
}

Status batch_read(RecordBatch *batch, BodyBuffer *buffer, int64_t first, int64_t end, size_t width,
                  Arena *page, const char **items, Error *error) {
    size_t start = array_bytes((size_t)first, width);
    size_t stop = array_bytes((size_t)end, width);
    bool in_part = page && !buffer->whole.data && !batch->body && batch->codec == CODEC_NONE &&
                   stop - start < (size_t)buffer->place.length / 4;
    if (!in_part && !buffer->whole.data) {
        TRY(load_whole(batch, buffer, error));
    }
    if (start > stop || stop > (in_part ? (size_t)buffer->place.length : buffer->whole.length)) {
        return FAIL_DAMAGED(error, "a value lies outside its buffer");
    }
    if (!in_part) {
        *items = buffer->whole.data + start;
        return STATUS_OK;
    }
    char *bytes = arena_alloc(page, stop - start);
    *items = bytes;
    return copy_from_body(batch, buffer->place.offset + (int64_t)start, stop - start, bytes, error);
}
