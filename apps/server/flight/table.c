#include "server/flight/table.h"

#include "data/arrow_ipc.h"
#include "server/flight/batches.h"

enum { VALIDITY, VALUES, TEXT };

static Status append(Column *column, size_t buffer, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) {
        TRY(LIST_PUSH(column->arena, &column->buffers[buffer], ((const uint8_t *)bytes)[i]));
    }
    return STATUS_OK;
}

static Status append_bit(Column *column, size_t buffer, bool bit) {
    TRY(column->length % 8 ? STATUS_OK : append(column, buffer, &(uint8_t){0}, 1));
    column->buffers[buffer].items[column->length / 8] |= (uint8_t)(bit << column->length % 8);
    return STATUS_OK;
}

static Status append_offset(Column *column, size_t offset) {
    TRY_ALLOC(offset <= INT32_MAX);
    return append(column, VALUES, &(int32_t){(int32_t)offset}, sizeof(int32_t));
}

static bool has_offsets(ArrowKind kind) {
    return kind == ARROW_UTF8 || kind == ARROW_BINARY || kind == ARROW_LIST || kind == ARROW_MAP;
}

Status column_start(Column *column, const struct ArrowSchema *field, Arena *arena) {
    *column = (Column){.field = field, .arena = arena};
    TRY_ALLOC(column->children = ARENA_ARRAY(arena, Column, (size_t)field->n_children));
    for (int64_t i = 0; i < field->n_children; i++) {
        TRY(column_start(&column->children[i], field->children[i], arena));
    }
    return has_offsets(arrow_type_named(field->format)->kind) ? append_offset(column, 0)
                                                              : STATUS_OK;
}

// Text and items are in place already.
static Status add_slot(Column *column, int64_t number, bool valid) {
    const ArrowType *type = arrow_type_named(column->field->format);
    if (has_offsets(type->kind)) {
        TRY(append_offset(column, column->field->n_children ? (size_t)column->children->length
                                                            : column->buffers[TEXT].count));
    } else if (type->kind == ARROW_BOOL) {
        TRY(append_bit(column, VALUES, number));
    } else {
        TRY(append(column, VALUES, &number, (size_t)type->parameters[0] / 8));
    }
    TRY(append_bit(column, VALIDITY, valid));
    column->length++;
    column->null_count += !valid;
    return STATUS_OK;
}

Status column_add_number(Column *column, int64_t number) {
    return add_slot(column, number, true);
}

Status column_add_text(Column *column, Str text) {
    TRY(append(column, TEXT, text.data, text.length));
    return add_slot(column, 0, true);
}

Status column_add_null(Column *column) {
    return add_slot(column, 0, false);
}

Status column_end_list(Column *column) {
    return add_slot(column, 0, true);
}

// A union has its codes where others have their validity.
Status column_choose(Column *column, int8_t child) {
    column->length++;
    TRY(append(column, VALIDITY, &child, sizeof child));
    return append_offset(column, (size_t)column->children[child].length);
}

static Status finish(const Column *column, struct ArrowArray **finished) {
    Arena *arena = column->arena;
    size_t count = (size_t)column->field->n_children;
    struct ArrowArray *array;
    TRY_ALLOC(*finished = array = ARENA_NEW(arena, struct ArrowArray));
    TRY_ALLOC(array->buffers = ARENA_ARRAY(arena, const void *, COUNT_OF(column->buffers)));
    TRY_ALLOC(array->children = ARENA_ARRAY(arena, struct ArrowArray *, count));
    array->length = column->length;
    array->null_count = column->null_count;
    for (size_t i = 0; i < COUNT_OF(column->buffers); i++) {
        array->buffers[i] = column->buffers[i].items;
    }
    for (size_t i = 0; i < count; i++) {
        TRY(finish(&column->children[i], &array->children[i]));
    }
    return STATUS_OK;
}

Status table_send(Request *request, Column *table) {
    struct ArrowArray *batch;
    table->length = table->children->length;
    TRY(finish(table, &batch));
    return batches_send(request, table->field, batch);
}
