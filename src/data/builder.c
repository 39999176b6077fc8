#include "data/builder.h"

Status builder_start(VectorBuilder *builder, Type type, uint32_t rows, Arena *arena) {
    *builder = (VectorBuilder){.type = type, .arena = arena, .value_capacity = rows};
    TRY_ALLOC(builder->values = arena_alloc(arena, rows * type_width(type)));
    TRY_ALLOC(builder->offsets = ARENA_ARRAY(arena, uint32_t, (size_t)rows + 1));
    builder->offsets[0] = 0;
    return STATUS_OK;
}

Status builder_reserve(VectorBuilder *builder, size_t extra) {
    if (extra <= builder->value_capacity - builder->value_count) {
        return STATUS_OK;
    }
    if (extra > UINT32_MAX - builder->value_count) {
        return STATUS_NO_MEMORY;
    }
    size_t doubled = MIN((size_t)builder->value_capacity * 2, UINT32_MAX);
    size_t capacity = MAX(builder->value_count + extra, doubled);
    size_t width = type_width(builder->type);
    void *values;
    TRY_ALLOC(values = arena_alloc(builder->arena, capacity * width));
    builder->values = memcpy(values, builder->values, builder->value_count * width);
    builder->value_capacity = (uint32_t)capacity;
    return STATUS_OK;
}

Status builder_add_cell(VectorBuilder *builder, Cell cell) {
    TRY(builder_reserve(builder, cell.count));
    for (uint32_t i = 0; i < cell.count; i++) {
        values_set(builder->type, builder->values, builder->value_count++, cell_value(cell, i));
    }
    return STATUS_OK;
}

const Vector *builder_finish(VectorBuilder *builder) {
    Vector *vector = ARENA_NEW(builder->arena, Vector);
    if (!vector) {
        return NULL;
    }
    *vector = (Vector){.type = builder->type, .rows = builder->rows, .values = builder->values};
    const uint32_t *offsets = builder->offsets;
    uint32_t several = 0;
    for (uint32_t row = 0; row < vector->rows; row++) {
        several |= (offsets[row + 1] - offsets[row]) >> 1;
    }
    if (!several && builder->value_count == builder->rows) {
        return vector;
    }
    vector->offsets = offsets;
    Selection sources;
    return several ? vector : vector_expand(vector, true, builder->arena, &sources);
}
