// Rows in Arrow's memory layout. A column that can hold multivalues is a list, whose rows are null
// or hold one or more items that are not; ip, version and text are strings.
#pragma once

#include "base/buffer.h"
#include "data/arrow_format.h"
#include "data/schema.h"
#include "data/vector.h"

// How a type is declared.
typedef struct {
    ArrowKind kind;
    const char *format; // in the C data interface
    int parameters[2];  // the first fields of its IPC table
    bool marked;        // it takes ARROW_TYPE_KEY to tell it from a keyword
} ArrowType;

const ArrowType *arrow_type_of(Type type);

// One array. Until the batch is sealed, `validity` and booleans have a byte for each row.
typedef struct {
    ArrowKind kind;
    int64_t length;
    int64_t null_count;
    Buffer validity; // empty without nulls
    Buffer offsets;
    Buffer data;
} ArrowPart;

// The array's buffers in the standard order; returns how many.
size_t arrow_part_buffers(const ArrowPart *part, Str buffers[3]);
void arrow_part_free(ArrowPart *part);

typedef struct {
    int64_t rows;
    size_t part_count;
    ArrowPart parts[]; // one for each column, and after a list one for its items
} ArrowBatch;

// NULL when memory runs out.
MUST_USE ArrowBatch *arrow_batch_new(const Schema *schema, Budget *budget);
void arrow_batch_free(ArrowBatch *batch);

// Makes room for `times` as many rows as it has, if they are alike.
MUST_USE Status arrow_batch_reserve(ArrowBatch *batch, size_t times);

// Gives back unused room, since a reader may keep every batch.
MUST_USE Status arrow_batch_trim(ArrowBatch *batch);

MUST_USE Status arrow_batch_add(ArrowBatch *batch, const Vector *const *columns, uint32_t rows,
                                Arena *scratch, Error *error);

// No rows are added afterwards.
void arrow_batch_seal(ArrowBatch *batch);

size_t arrow_batch_size(const ArrowBatch *batch);
