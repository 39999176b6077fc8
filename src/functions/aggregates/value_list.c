// Growing lists of values, and turning them into multivalues.
#include "functions/aggregates/value_list.h"

#include "data/builder.h"
#include "data/order.h"

enum { FIRST_SIZE = 32, SHORT_LIST = 1024 };

Status value_list_grow(ValueList *list, size_t width, Arena *heap) {
    if (list->capacity > UINT32_MAX / 2) {
        return STATUS_NO_MEMORY;
    }
    // Moving a short list costs a cache miss or two, so those grow faster.
    uint32_t growth = list->capacity < SHORT_LIST ? 4 : 2;
    uint32_t capacity = list->capacity ? list->capacity * growth : (uint32_t)(FIRST_SIZE / width);
    void *values;
    TRY_ALLOC(values = arena_alloc(heap, capacity * width));
    if (list->count) {
        memcpy(values, list->values, list->count * width);
    }
    list->values = values;
    list->capacity = capacity;
    return STATUS_OK;
}

Status value_lists_read(const ValueList *first_list, size_t state_size, Type type,
                        const Readout *readout, const Vector **lists) {
    const char *states = (const char *)first_list + readout->first * state_size;
    size_t total = 0;
    for (size_t i = 0; i < readout->count; i++) {
        total += ((const ValueList *)(states + i * state_size))->count;
    }
    VectorBuilder builder;
    TRY(builder_start(&builder, type, readout->count, readout->arena));
    TRY(builder_reserve(&builder, total));
    size_t width = type_width(type);
    for (size_t i = 0; i < readout->count; i++) {
        const ValueList *list = (const ValueList *)(states + i * state_size);
        if (list->count) {
            memcpy((char *)builder.values + builder.value_count * width, list->values,
                   list->count * width);
        }
        builder.value_count += list->count;
        builder_end_row(&builder);
    }
    TRY_ALLOC(*lists = builder_finish(&builder));
    return STATUS_OK;
}

Status value_lists_sort(const Vector **lists, const Vector *keys, bool descending, Arena *arena) {
    const Vector *unsorted = *lists;
    if (!unsorted->offsets) {
        return STATUS_OK;
    }
    uint32_t count = vector_value_count(unsorted);
    int32_t *row_of_value;
    const Vector *columns[] = {
        vector_new(TYPE_INTEGER, count, arena, &row_of_value),
        &(Vector){.type = keys->type, .rows = count, .values = keys->values},
        &(Vector){.type = unsorted->type, .rows = count, .values = unsorted->values},
    };
    TRY_ALLOC(columns[0]);
    for (uint32_t row = 0; row < unsorted->rows; row++) {
        for (uint32_t i = unsorted->offsets[row]; i < unsorted->offsets[row + 1]; i++) {
            row_of_value[i] = (int32_t)row;
        }
    }
    const OrderKey order_keys[] = {
        {.column = 0}, {.column = 1, .descending = descending}, {2, .descending = descending}};
    Selection order;
    TRY(order_rows((Ordering){order_keys, keys == unsorted ? 2 : 3}, columns, count, count, arena,
                   &order));
    void *values;
    Vector *sorted;
    TRY_ALLOC(*lists = sorted = vector_new(unsorted->type, count, arena, &values));
    gather(values, unsorted->values, type_width(unsorted->type), order.rows, count);
    sorted->rows = unsorted->rows;
    sorted->offsets = unsorted->offsets;
    return STATUS_OK;
}
