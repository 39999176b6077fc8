#include "data/arrow_ipc.h"

#include "data/flatbuffers.h"

Status ipc_append_padding(Buffer *out, size_t written) {
    static const char zeros[IPC_ALIGNMENT];
    return buffer_append(out, zeros, round_up(written, IPC_ALIGNMENT) - written);
}

static Status add_type(Buffer *out, size_t reference, const ArrowType *type) {
    FlatField fields[] = {FLAT_VALUE(type->parameters[0]), FLAT_VALUE(type->parameters[1])};
    size_t table;
    TRY(flat_add_table(out, reference, fields, type->parameters[0] ? 2 : 0, &table));
    return type->kind == ARROW_TIMESTAMP
               ? flat_add_string(out, flat_field_place(table, 1), STR("UTC"))
               : STATUS_OK;
}

static Status add_type_mark(Buffer *out, size_t reference, Type type) {
    FlatField fields[] = {[PAIR_KEY] = FLAT_REFERENCE, [PAIR_VALUE] = FLAT_REFERENCE};
    size_t first;
    size_t pair;
    TRY(flat_add_vector(out, reference, NULL, 1, 4, &first));
    TRY(flat_add_table(out, first, fields, COUNT_OF(fields), &pair));
    TRY(flat_add_string(out, flat_field_place(pair, PAIR_KEY), STR(ARROW_TYPE_KEY)));
    return flat_add_string(out, flat_field_place(pair, PAIR_VALUE), str_from(type_name(type)));
}

static Status add_field(Buffer *out, size_t reference, Field field, bool marked) {
    static const ArrowType list = {.kind = ARROW_LIST};
    const ArrowType *type = field.multivalued ? &list : arrow_type_of(field.type);
    FlatField fields[] = {
        [FIELD_NAME] = FLAT_REFERENCE,         [FIELD_NULLABLE] = FLAT_VALUE(true),
        [FIELD_KIND] = FLAT_VALUE(type->kind), [FIELD_TYPE] = FLAT_REFERENCE,
        [FIELD_CHILDREN] = FLAT_REFERENCE,     [FIELD_METADATA] = {.present = marked},
    };
    size_t table;
    size_t child;
    TRY(flat_add_table(out, reference, fields, COUNT_OF(fields), &table));
    TRY(flat_add_string(out, flat_field_place(table, FIELD_NAME), field.name));
    TRY(add_type(out, flat_field_place(table, FIELD_TYPE), type));
    if (marked) {
        TRY(add_type_mark(out, flat_field_place(table, FIELD_METADATA), field.type));
    }
    TRY(flat_add_vector(out, flat_field_place(table, FIELD_CHILDREN), NULL, field.multivalued, 4,
                        &child));
    return field.multivalued
               ? add_field(out, child, (Field){.name = STR("item"), .type = field.type}, false)
               : STATUS_OK;
}

static Status add_schema(Buffer *out, size_t reference, const Schema *schema) {
    FlatField fields[] = {[SCHEMA_FIELDS] = FLAT_REFERENCE};
    size_t table;
    size_t first;
    TRY(flat_add_table(out, reference, fields, COUNT_OF(fields), &table));
    TRY(flat_add_vector(out, flat_field_place(table, SCHEMA_FIELDS), NULL, schema->count, 4,
                        &first));
    for (size_t i = 0; i < schema->count; i++) {
        Field field = schema->items[i];
        TRY(add_field(out, first + 4 * i, field, arrow_type_of(field.type)->marked));
    }
    return STATUS_OK;
}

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

// Returns the number of buffers, and writes their places in the body unless `places` is NULL.
static size_t lay_out_body(const ArrowBatch *batch, IpcBuffer *places, size_t *body_length) {
    size_t total = 0;
    *body_length = 0;
    for (size_t i = 0; i < batch->part_count; i++) {
        Str buffers[3];
        size_t count = arrow_part_buffers(&batch->parts[i], buffers);
        for (size_t j = 0; j < count; j++, total++) {
            if (places) {
                places[total] = (IpcBuffer){(int64_t)*body_length, (int64_t)buffers[j].length};
            }
            *body_length += round_up(buffers[j].length, IPC_ALIGNMENT);
        }
    }
    return total;
}

Status ipc_append_batch_header(Buffer *out, const ArrowBatch *batch, size_t *body_length) {
    size_t buffer_count = lay_out_body(batch, NULL, body_length);
    FlatField fields[] = {[BATCH_LENGTH] = FLAT_VALUE(batch->rows),
                          [BATCH_NODES] = FLAT_REFERENCE,
                          [BATCH_BUFFERS] = FLAT_REFERENCE};
    size_t root;
    size_t header;
    size_t table;
    size_t first;
    TRY(start_message(out, IPC_RECORD_BATCH, *body_length, &root, &header));
    TRY(flat_add_table(out, header, fields, COUNT_OF(fields), &table));
    TRY(flat_add_vector(out, flat_field_place(table, BATCH_NODES), NULL, batch->part_count,
                        sizeof(IpcNode), &first));
    IpcNode *nodes = (IpcNode *)(out->data + first);
    for (size_t i = 0; i < batch->part_count; i++) {
        nodes[i] = (IpcNode){batch->parts[i].length, batch->parts[i].null_count};
    }
    TRY(flat_add_vector(out, flat_field_place(table, BATCH_BUFFERS), NULL, buffer_count,
                        sizeof(IpcBuffer), &first));
    lay_out_body(batch, (IpcBuffer *)(out->data + first), body_length);
    return end_message(out, root);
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
