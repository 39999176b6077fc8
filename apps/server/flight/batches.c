#include "server/flight/batches.h"

#include "data/arrow_ipc.h"

enum {
    // With its header a message fits 1 MiB, the largest size for which Go's gRPC has a fixed pool.
    MAX_BODY_BYTES = 1000 << 10,
    IPC_PREFIX_BYTES = 8, // which Flight leaves off
};

typedef struct {
    IpcLayout layout;
    LIST(Str) pieces;
} Body;

typedef struct {
    int64_t first;
    int64_t count;
} Rows;

Status schema_serialize(const struct ArrowSchema *schema, Arena *arena, Str *message) {
    Buffer buffer = {.budget = arena->budget};
    Status status = ipc_append_c_schema(&buffer, schema);
    status = status ? status : arena_copy_str(arena, buffer_str(&buffer), message);
    buffer_free(&buffer);
    return status;
}

Status batches_send_schema(Request *request, Str message) {
    return flight_write_data(request->call, str_slice(message, IPC_PREFIX_BYTES, message.length),
                             STR_EMPTY, NULL, 0, request->arena, request->error);
}

// ---- Laying out some rows of an array

static Status add_buffer(Body *body, const void *bytes, size_t start, size_t length) {
    static const char zeros[IPC_ALIGNMENT];
    Arena *arena = body->layout.arena;
    Str buffer = length ? (Str){(const char *)bytes + start, length} : STR_EMPTY;
    TRY(LIST_PUSH(arena, &body->pieces, buffer));
    TRY(LIST_PUSH(arena, &body->pieces, (Str){zeros, round_up(length, IPC_ALIGNMENT) - length}));
    return ipc_layout_add_buffer(&body->layout, buffer);
}

static Status add_items(Body *body, const void *items, Rows rows, size_t width) {
    return add_buffer(body, items, (size_t)rows.first * width, (size_t)rows.count * width);
}

static Status add_bits(Body *body, const uint8_t *bits, Rows rows) {
    size_t length = (size_t)(rows.count + 7) / 8;
    if (rows.first % 8 == 0) {
        return add_buffer(body, bits, (size_t)rows.first / 8, length);
    }
    uint8_t *shifted;
    TRY_ALLOC(shifted = arena_zeroed(body->layout.arena, length));
    for (int64_t row = 0, at = rows.first; row < rows.count; row++, at++) {
        shifted[row / 8] |= (uint8_t)((bits[at / 8] >> at % 8 & 1) << row % 8);
    }
    return add_buffer(body, shifted, 0, length);
}

static int64_t count_zeros(Str bits, int64_t count) {
    int64_t ones = 0;
    size_t whole = (size_t)count / 64;
    for (size_t word = 0; word < whole; word++) {
        ones += __builtin_popcountll(load_u64(bits.data + 8 * word));
    }
    for (int64_t at = 64 * (int64_t)whole; at < count; at++) {
        ones += bits.data[at / 8] >> at % 8 & 1;
    }
    return count - ones;
}

static Status add_validity(Body *body, const struct ArrowArray *array, Rows rows, IpcNode *node) {
    if (!array->null_count) {
        return add_buffer(body, NULL, 0, 0);
    }
    TRY(add_bits(body, array->buffers[0], rows));
    node->null_count = count_zeros(body->pieces.items[body->pieces.count - 2], rows.count);
    return STATUS_OK;
}

// Narrows `rows` to the bytes or items that they hold.
static Status add_offsets(Body *body, const int32_t *offsets, Rows *rows) {
    static const int32_t none[] = {0};
    size_t count = (size_t)rows->count + 1;
    offsets = rows->count ? offsets + rows->first : none;
    int32_t start = offsets[0];
    *rows = (Rows){start, offsets[count - 1] - start};
    if (!start) {
        return add_buffer(body, offsets, 0, count * sizeof *offsets);
    }
    int32_t *rebased;
    TRY_ALLOC(rebased = ARENA_ARRAY(body->layout.arena, int32_t, count));
    for (size_t i = 0; i < count; i++) {
        rebased[i] = offsets[i] - start;
    }
    return add_buffer(body, rebased, 0, count * sizeof *offsets);
}

// Leaves in `rows` those of the children.
static Status add_values(Body *body, const ArrowType *type, const void **buffers, Rows *rows) {
    switch (type->kind) {
    case ARROW_STRUCT:
        return STATUS_OK;
    case ARROW_BOOL:
        return add_bits(body, buffers[1], *rows);
    case ARROW_LIST:
    case ARROW_MAP:
        return add_offsets(body, buffers[1], rows);
    case ARROW_UTF8:
    case ARROW_BINARY:
        TRY(add_offsets(body, buffers[1], rows));
        return add_items(body, buffers[2], *rows, 1);
    default:
        return add_items(body, buffers[1], *rows,
                         type->kind == ARROW_INT ? (size_t)type->parameters[0] / 8 : 8);
    }
}

// Without rows, `array` may be NULL.
static Status add_array(Body *body, const struct ArrowSchema *field, const struct ArrowArray *array,
                        Rows rows) {
    const struct ArrowArray nothing = {.buffers = (const void *[3]){0}};
    const ArrowType *type = arrow_type_named(field->format);
    array = array ? array : &nothing;
    rows.first += array->offset;
    IpcNode node = {rows.count, type->kind == ARROW_NULL ? rows.count : 0};
    if (type->kind == ARROW_UNION) {
        TRY(add_items(body, array->buffers[0], rows, sizeof(int8_t)));
        TRY(add_items(body, array->buffers[1], rows, sizeof(int32_t)));
    } else if (type->kind != ARROW_NULL) {
        TRY(add_validity(body, array, rows, &node));
        TRY(add_values(body, type, array->buffers, &rows));
    }
    TRY(LIST_PUSH(body->layout.arena, &body->layout.nodes, node));
    for (int64_t i = 0; i < field->n_children; i++) {
        const struct ArrowArray *child = array->children ? array->children[i] : NULL;
        TRY(add_array(body, field->children[i], child,
                      type->kind == ARROW_UNION && child ? (Rows){0, child->length} : rows));
    }
    return STATUS_OK;
}

// ---- Sending

static Status send_body(Request *request, const Body *body, Str note) {
    Buffer header = {.budget = request->arena->budget};
    Status status = ipc_append_layout(&header, &body->layout);
    if (!status) {
        status = flight_write_data(
            request->call, str_slice(buffer_str(&header), IPC_PREFIX_BYTES, header.length), note,
            body->pieces.items, body->pieces.count, body->layout.arena, request->error);
    }
    buffer_free(&header);
    return status;
}

static Status send_rows(Request *request, const struct ArrowSchema *schema,
                        const struct ArrowArray *batch, Rows rows, Str note) {
    Arena scratch = {.budget = request->arena->budget};
    Body body = {.layout = {.arena = &scratch, .rows = rows.count}};
    Status status = STATUS_OK;
    for (int64_t i = 0; !status && i < schema->n_children; i++) {
        status = add_array(&body, schema->children[i], batch ? batch->children[i] : NULL, rows);
    }
    int64_t parts = MIN((int64_t)(body.layout.body_length / MAX_BODY_BYTES) + 1, rows.count);
    if (!status && parts <= 1) {
        status = send_body(request, &body, note);
    }
    arena_free(&scratch);

    // Parts that start on a byte share the batch's bitmaps.
    int64_t step = parts > 1 ? (rows.count + parts - 1) / parts : 0;
    step = step > 64 ? (int64_t)round_up((size_t)step, 8) : step;
    for (int64_t done = 0; !status && step && done < rows.count; done += step) {
        status = send_rows(request, schema, batch,
                           (Rows){rows.first + done, MIN(step, rows.count - done)}, note);
    }
    return status;
}

Status batches_send(Request *request, const struct ArrowSchema *schema,
                    const struct ArrowArray *batch) {
    return send_rows(request, schema, batch, (Rows){batch->offset, batch->length}, STR_EMPTY);
}

Status batches_send_note(Request *request, const struct ArrowSchema *schema, Str note) {
    return send_rows(request, schema, NULL, (Rows){0}, note);
}
