// Builds a flat vector a row at a time, where a row may get any number of values. For results of
// one value a row, filling in vector_new() is faster.
#pragma once

#include "data/vector.h"

typedef struct {
    Type type;
    Arena *arena;
    void *values;
    uint32_t value_count;
    uint32_t value_capacity;
    uint32_t *offsets;
    uint32_t rows; // ended so far
} VectorBuilder;

// `rows` is the most rows that will be ended.
MUST_USE Status builder_start(VectorBuilder *builder, Type type, uint32_t rows, Arena *arena);

// Makes room for `extra` more values.
MUST_USE Status builder_reserve(VectorBuilder *builder, size_t extra);

// Adds to the current row. String bytes are not copied.
MUST_USE static inline Status builder_add(VectorBuilder *builder, Value value) {
    if (UNLIKELY(builder->value_count == builder->value_capacity)) {
        TRY(builder_reserve(builder, 1));
    }
    values_set(builder->type, builder->values, builder->value_count++, value);
    return STATUS_OK;
}

MUST_USE Status builder_add_cell(VectorBuilder *builder, Cell cell);

// A row that got no value is null.
static inline void builder_end_row(VectorBuilder *builder) {
    builder->offsets[++builder->rows] = builder->value_count;
}

// The result has offsets only if some row has several values. NULL when memory runs out.
MUST_USE const Vector *builder_finish(VectorBuilder *builder);
