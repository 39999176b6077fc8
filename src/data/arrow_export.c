#include "data/arrow_export.h"

#include <stdlib.h>

ExportMemory *export_memory_create(void) {
    ExportMemory *memory = malloc(sizeof *memory);
    Budget *budget = memory ? budget_create(SIZE_MAX) : NULL;
    if (!budget) {
        free(memory);
        return NULL;
    }
    *memory = (ExportMemory){.references = 1, .budget = budget};
    return memory;
}

void export_memory_release(ExportMemory *memory) {
    if (memory && atomic_fetch_sub(&memory->references, 1) == 1) {
        budget_destroy(memory->budget);
        free(memory);
    }
}

// ---- Schemas

typedef struct {
    char metadata[64];
    char *name;
    struct ArrowSchema children[]; // and then pointers to them
} SchemaStorage;

static void release_schema(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        if (schema->children[i]->release) {
            schema->children[i]->release(schema->children[i]);
        }
    }
    free(((SchemaStorage *)schema->private_data)->name);
    free(schema->private_data);
    schema->release = NULL;
}

// Once this has set `out->release`, that frees whatever part of the schema has been made.
static Status start_schema(struct ArrowSchema *out, const char *format, Str name, size_t children) {
    SchemaStorage *storage;
    TRY_ALLOC(storage = calloc(1, sizeof *storage + children * (sizeof *out + sizeof(void *))));
    *out = (struct ArrowSchema){.format = format,
                                .n_children = (int64_t)children,
                                .children = (struct ArrowSchema **)&storage->children[children],
                                .release = release_schema,
                                .private_data = storage};
    for (size_t i = 0; i < children; i++) {
        out->children[i] = &storage->children[i];
    }
    TRY_ALLOC(out->name = storage->name = strndup(name.data, name.length));
    return STATUS_OK;
}

static char *put_counted(char *to, size_t count, Str bytes) {
    int32_t number = (int32_t)count;
    return mempcpy(mempcpy(to, &number, sizeof number), bytes.data, bytes.length);
}

static void mark_type(struct ArrowSchema *out, Type type) {
    char *metadata = ((SchemaStorage *)out->private_data)->metadata;
    Str key = STR(ARROW_TYPE_KEY);
    Str value = str_from(type_name(type));
    char *pair = put_counted(metadata, 1, STR_EMPTY);
    put_counted(put_counted(pair, key.length, key), value.length, value);
    out->metadata = metadata;
}

static Status export_field(Field field, bool marks_all, struct ArrowSchema *out) {
    const ArrowType *type = arrow_type_of(field.type);
    TRY(start_schema(out, field.multivalued ? "+l" : type->format, field.name, field.multivalued));
    out->flags = ARROW_FLAG_NULLABLE;
    if (type->marked || marks_all) {
        mark_type(out, field.type);
    }
    if (field.multivalued) {
        TRY(start_schema(out->children[0], type->format, STR("item"), 0));
        out->children[0]->flags = ARROW_FLAG_NULLABLE;
    }
    return STATUS_OK;
}

Status arrow_export_schema(const Schema *schema, bool marks_all, struct ArrowSchema *out) {
    out->release = NULL;
    Status status = start_schema(out, "+s", STR(""), schema->count);
    for (size_t i = 0; !status && i < schema->count; i++) {
        status = export_field(schema->items[i], marks_all, out->children[i]);
    }
    if (status && out->release) {
        out->release(out);
    }
    return status;
}

// ---- Arrays

typedef struct {
    ExportMemory *memory;
    ArrowPart part;
    const void *buffers[3];
    struct ArrowArray children[]; // and then pointers to them
} ArrayStorage;

static void release_array(struct ArrowArray *array) {
    for (int64_t i = 0; i < array->n_children; i++) {
        if (array->children[i]->release) {
            array->children[i]->release(array->children[i]);
        }
    }
    ArrayStorage *storage = array->private_data;
    arrow_part_free(&storage->part);
    export_memory_release(storage->memory);
    free(storage);
    array->release = NULL;
}

static Status export_part(ArrowPart *part, size_t children, ExportMemory *memory,
                          struct ArrowArray *out) {
    ArrayStorage *storage;
    TRY_ALLOC(storage = calloc(1, sizeof *storage + children * (sizeof *out + sizeof(void *))));
    memory->references++;
    storage->memory = memory;
    storage->part = *part;
    Str buffers[3];
    size_t count = arrow_part_buffers(part, buffers);
    for (size_t i = 0; i < count; i++) {
        storage->buffers[i] = buffers[i].length ? buffers[i].data : NULL;
    }
    *out = (struct ArrowArray){.length = part->length,
                               .null_count = part->null_count,
                               .n_buffers = (int64_t)count,
                               .n_children = (int64_t)children,
                               .buffers = storage->buffers,
                               .children = (struct ArrowArray **)&storage->children[children],
                               .release = release_array,
                               .private_data = storage};
    for (size_t i = 0; i < children; i++) {
        out->children[i] = &storage->children[i];
    }
    *part = (ArrowPart){0};
    return STATUS_OK;
}

static Status export_columns(ArrowPart *part, ExportMemory *memory, struct ArrowArray *out) {
    for (int64_t i = 0; i < out->n_children; i++) {
        bool list = part->kind == ARROW_LIST;
        TRY(export_part(part++, list, memory, out->children[i]));
        if (list) {
            TRY(export_part(part++, 0, memory, out->children[i]->children[0]));
        }
    }
    return STATUS_OK;
}

Status arrow_export_batch(ArrowBatch *batch, size_t column_count, ExportMemory *memory,
                          struct ArrowArray *out) {
    ArrowPart root = {.kind = ARROW_STRUCT, .length = batch->rows};
    TRY(export_part(&root, column_count, memory, out));
    Status status = export_columns(batch->parts, memory, out);
    if (status) {
        out->release(out);
    }
    return status;
}
