#include "data/arrow_ipc.h"

#include <assert.h>

#include "data/arrow_export.h"
#include "data/flatbuffers.h"

Status ipc_append_padding(Buffer *out, size_t written) {
    static const char zeros[IPC_ALIGNMENT];
    return buffer_append(out, zeros, round_up(written, IPC_ALIGNMENT) - written);
}

// ---- Schemas

const ArrowType *arrow_type_named(const char *format) {
    static const ArrowType others[] = {
        {.kind = ARROW_INT, .format = "C", .parameters = {8, false}},
        {.kind = ARROW_INT, .format = "I", .parameters = {32, false}},
        {.kind = ARROW_BINARY, .format = "z"},
        {.kind = ARROW_LIST, .format = "+l"},
        {.kind = ARROW_STRUCT, .format = "+s"},
        {.kind = ARROW_MAP, .format = "+m"},
        {.kind = ARROW_UNION, .format = "+ud:", .parameters = {true}},
    };
    for (size_t i = 0;; i++) {
        assert(i < TYPE_COUNT + COUNT_OF(others));
        const ArrowType *type = i < TYPE_COUNT ? arrow_type_of((Type)i) : &others[i - TYPE_COUNT];
        if (type->format && str_starts_with(str_from(format), str_from(type->format))) {
            return type;
        }
    }
}

static Status add_union_codes(Buffer *out, size_t reference, size_t count) {
    size_t first;
    TRY(flat_add_vector(out, reference, NULL, count, sizeof(int32_t), &first));
    for (size_t code = 0; code < count; code++) {
        ((int32_t *)(out->data + first))[code] = (int32_t)code;
    }
    return STATUS_OK;
}

static Status add_type(Buffer *out, size_t reference, const ArrowType *type, size_t children) {
    FlatField fields[] = {FLAT_VALUE(type->parameters[0]), FLAT_VALUE(type->parameters[1])};
    size_t table;
    TRY(flat_add_table(out, reference, fields, type->parameters[0] ? 2 : 0, &table));
    size_t second = flat_field_place(table, 1);
    return type->kind == ARROW_TIMESTAMP ? flat_add_string(out, second, STR("UTC"))
           : type->kind == ARROW_UNION   ? add_union_codes(out, second, children)
                                         : STATUS_OK;
}

static Str take_counted(const char **at) {
    Str bytes = {*at + sizeof(int32_t), load_u32(*at)};
    *at = bytes.data + bytes.length;
    return bytes;
}

static Status add_metadata(Buffer *out, size_t reference, const char *metadata) {
    FlatField fields[] = {[PAIR_KEY] = FLAT_REFERENCE, [PAIR_VALUE] = FLAT_REFERENCE};
    size_t count = load_u32(metadata);
    size_t first;
    TRY(flat_add_vector(out, reference, NULL, count, 4, &first));
    metadata += sizeof(int32_t);
    for (size_t i = 0, pair; i < count; i++) {
        TRY(flat_add_table(out, first + 4 * i, fields, COUNT_OF(fields), &pair));
        TRY(flat_add_string(out, flat_field_place(pair, PAIR_KEY), take_counted(&metadata)));
        TRY(flat_add_string(out, flat_field_place(pair, PAIR_VALUE), take_counted(&metadata)));
    }
    return STATUS_OK;
}

static Status add_children(Buffer *out, size_t reference, const struct ArrowSchema *parent) {
    size_t first;
    TRY(flat_add_vector(out, reference, NULL, (size_t)parent->n_children, 4, &first));
    for (size_t i = 0, table; i < (size_t)parent->n_children; i++) {
        const struct ArrowSchema *field = parent->children[i];
        const ArrowType *type = arrow_type_named(field->format);
        FlatField fields[] = {
            [FIELD_NAME] = FLAT_REFERENCE,
            [FIELD_NULLABLE] = FLAT_VALUE((field->flags & ARROW_FLAG_NULLABLE) != 0),
            [FIELD_KIND] = FLAT_VALUE(type->kind),
            [FIELD_TYPE] = FLAT_REFERENCE,
            [FIELD_CHILDREN] = FLAT_REFERENCE,
            [FIELD_METADATA] = {.present = field->metadata},
        };
        TRY(flat_add_table(out, first + 4 * i, fields, COUNT_OF(fields), &table));
        TRY(flat_add_string(out, flat_field_place(table, FIELD_NAME), str_from(field->name)));
        TRY(add_type(out, flat_field_place(table, FIELD_TYPE), type, (size_t)field->n_children));
        if (field->metadata) {
            TRY(add_metadata(out, flat_field_place(table, FIELD_METADATA), field->metadata));
        }
        TRY(add_children(out, flat_field_place(table, FIELD_CHILDREN), field));
    }
    return STATUS_OK;
}

static Status add_c_schema(Buffer *out, size_t reference, const struct ArrowSchema *schema) {
    FlatField fields[] = {[SCHEMA_FIELDS] = FLAT_REFERENCE};
    size_t table;
    TRY(flat_add_table(out, reference, fields, COUNT_OF(fields), &table));
    return add_children(out, flat_field_place(table, SCHEMA_FIELDS), schema);
}

static Status add_schema(Buffer *out, size_t reference, const Schema *schema) {
    struct ArrowSchema exported;
    TRY(arrow_export_schema(schema, false, &exported));
    Status status = add_c_schema(out, reference, &exported);
    exported.release(&exported);
    return status;
}

// ---- Messages

// A message whose length is zero ends the stream; end_message() gives it another.
Status ipc_append_end_of_stream(Buffer *out) {
    return buffer_append(out, (uint32_t[]){IPC_CONTINUATION, 0}, 8);
}

static Status start_message(Buffer *out, int kind, size_t body_length, size_t *root,
                            size_t *header_reference) {
    FlatField fields[] = {
        [MESSAGE_VERSION] = FLAT_VALUE(IPC_VERSION_5),
        [MESSAGE_HEADER_KIND] = FLAT_VALUE(kind),
        [MESSAGE_HEADER] = FLAT_REFERENCE,
        [MESSAGE_BODY_LENGTH] = FLAT_VALUE((int64_t)body_length),
    };
    size_t table;
    TRY(ipc_append_end_of_stream(out));
    TRY(flat_start(out, root));
    TRY(flat_add_table(out, *root, fields, COUNT_OF(fields), &table));
    *header_reference = flat_field_place(table, MESSAGE_HEADER);
    return STATUS_OK;
}

static Status end_message(Buffer *out, size_t root) {
    TRY(ipc_append_padding(out, out->length));
    uint32_t length = (uint32_t)(out->length - root);
    memcpy(out->data + root - sizeof length, &length, sizeof length);
    return STATUS_OK;
}

Status ipc_append_schema(Buffer *out, const Schema *schema) {
    size_t root;
    size_t header;
    TRY(start_message(out, IPC_SCHEMA, 0, &root, &header));
    TRY(add_schema(out, header, schema));
    return end_message(out, root);
}

Status ipc_append_c_schema(Buffer *out, const struct ArrowSchema *schema) {
    size_t root;
    size_t header;
    TRY(start_message(out, IPC_SCHEMA, 0, &root, &header));
    TRY(add_c_schema(out, header, schema));
    return end_message(out, root);
}

Status ipc_layout_add_buffer(IpcLayout *layout, Str bytes) {
    IpcBuffer place = {(int64_t)layout->body_length, (int64_t)bytes.length};
    layout->body_length += round_up(bytes.length, IPC_ALIGNMENT);
    return LIST_PUSH(layout->arena, &layout->places, place);
}

Status ipc_append_layout(Buffer *out, const IpcLayout *layout) {
    FlatField fields[] = {[BATCH_LENGTH] = FLAT_VALUE(layout->rows),
                          [BATCH_NODES] = FLAT_REFERENCE,
                          [BATCH_BUFFERS] = FLAT_REFERENCE};
    size_t root;
    size_t header;
    size_t table;
    size_t first;
    TRY(start_message(out, IPC_RECORD_BATCH, layout->body_length, &root, &header));
    TRY(flat_add_table(out, header, fields, COUNT_OF(fields), &table));
    TRY(flat_add_vector(out, flat_field_place(table, BATCH_NODES), layout->nodes.items,
                        layout->nodes.count, sizeof(IpcNode), &first));
    TRY(flat_add_vector(out, flat_field_place(table, BATCH_BUFFERS), layout->places.items,
                        layout->places.count, sizeof(IpcBuffer), &first));
    return end_message(out, root);
}

static Status lay_out(IpcLayout *layout, const ArrowBatch *batch) {
    for (const ArrowPart *part = batch->parts; part < batch->parts + batch->part_count; part++) {
        Str buffers[3];
        TRY(LIST_PUSH(layout->arena, &layout->nodes, (IpcNode){part->length, part->null_count}));
        for (size_t i = 0, count = arrow_part_buffers(part, buffers); i < count; i++) {
            TRY(ipc_layout_add_buffer(layout, buffers[i]));
        }
    }
    return STATUS_OK;
}

Status ipc_append_batch_header(Buffer *out, const ArrowBatch *batch, size_t *body_length) {
    Arena arena = {.budget = out->budget};
    IpcLayout layout = {.arena = &arena, .rows = batch->rows};
    Status status = lay_out(&layout, batch);
    status = status ? status : ipc_append_layout(out, &layout);
    *body_length = layout.body_length;
    arena_free(&arena);
    return status;
}

Status ipc_append_footer(Buffer *out, const Schema *schema, const IpcBlock *batches, size_t count) {
    FlatField fields[] = {[FOOTER_VERSION] = FLAT_VALUE(IPC_VERSION_5),
                          [FOOTER_SCHEMA] = FLAT_REFERENCE,
                          [FOOTER_DICTIONARIES] = FLAT_REFERENCE,
                          [FOOTER_BATCHES] = FLAT_REFERENCE};
    size_t root;
    size_t table;
    size_t first;
    TRY(flat_start(out, &root));
    TRY(flat_add_table(out, root, fields, COUNT_OF(fields), &table));
    TRY(add_schema(out, flat_field_place(table, FOOTER_SCHEMA), schema));
    TRY(flat_add_vector(out, flat_field_place(table, FOOTER_DICTIONARIES), NULL, 0, 0, &first));
    TRY(flat_add_vector(out, flat_field_place(table, FOOTER_BATCHES), batches, count,
                        sizeof *batches, &first));
    uint32_t length = (uint32_t)(out->length - root);
    TRY(buffer_append(out, &length, sizeof length));
    return buffer_append_str(out, STR(IPC_FILE_MAGIC));
}
