// From captures to output columns.
#include "functions/patterns/capture.h"

#include "data/builder.h"

Status capture_start(Capture *capture, Type type, const Call *call) {
    uint32_t count = vector_value_count(call->args[0]);
    TRY_ALLOC(capture->values = arena_alloc(call->arena, count * type_width(type)));
    TRY_ALLOC(capture->nulls = arena_alloc(call->arena, count));
    memset(capture->nulls, 1, count);
    if (type_storage(type) != STORAGE_STR) {
        memset(capture->values, 0, count * type_width(type));
        return STATUS_OK;
    }
    Str *texts = capture->values;
    for (uint32_t i = 0; i < count; i++) {
        texts[i] = STR_EMPTY;
    }
    return STATUS_OK;
}

Status captures_to_vector(const Capture *captures, size_t count, Type type, const Call *call,
                          const Vector **output) {
    const Vector *input = call->args[0];
    if (count == 1 && !input->offsets) {
        Vector *vector;
        TRY_ALLOC(*output = vector = ARENA_NEW(call->arena, Vector));
        *vector = (Vector){.type = type, .rows = input->rows, .values = captures->values};
        vector->nulls = memchr(captures->nulls, 1, input->rows) ? captures->nulls : NULL;
        return STATUS_OK;
    }
    VectorBuilder builder;
    TRY(builder_start(&builder, type, input->rows, call->arena));
    for (uint32_t row = 0; row < input->rows; row++) {
        Cell cell = vector_cell(input, row);
        for (uint32_t i = cell.first; i < cell.first + cell.count; i++) {
            for (size_t k = 0; k < count; k++) {
                if (!captures[k].nulls[i]) {
                    TRY(builder_add(&builder, values_get(type, captures[k].values, i)));
                }
            }
        }
        builder_end_row(&builder);
    }
    TRY_ALLOC(*output = builder_finish(&builder));
    return STATUS_OK;
}

size_t outputs_find(const Schema *outputs, Str name) {
    size_t position = 0;
    while (position < outputs->count && !str_equal(outputs->items[position].name, name)) {
        position++;
    }
    return position;
}
