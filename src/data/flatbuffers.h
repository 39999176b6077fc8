// As much of FlatBuffers as Arrow's metadata takes. A table's fields go by their position in its
// definition; a union takes two positions, its kind and then its table.
#pragma once

#include "base/buffer.h"

// ---- Reading. Whatever lies out of bounds reads as absent, and marks the input as damaged.

typedef struct {
    Str bytes;
    bool damaged;
} FlatInput;

// An absent table has `at` 0, and all its fields are absent.
typedef struct {
    FlatInput *input;
    size_t at;
} FlatTable;

typedef struct {
    FlatInput *input;
    size_t at;
    size_t count;
} FlatVector;

FlatTable flat_root(FlatInput *input);

// A signed integer, a boolean or an enum of `size` bytes.
int64_t flat_integer(FlatTable table, unsigned field, size_t size, int64_t absent);
FlatTable flat_table(FlatTable table, unsigned field);
Str flat_string(FlatTable table, unsigned field);

// References to tables have an `item_size` of 4.
FlatVector flat_vector(FlatTable table, unsigned field, size_t item_size);
FlatTable flat_table_at(FlatVector vector, size_t index);

// The items of a vector of scalars or structs. They may be unaligned.
static inline const char *flat_items(FlatVector vector) {
    return vector.input->bytes.data + vector.at;
}

// ---- Writing, parents first. Each object is added with the place of the reference to it, which is
// filled in then. The root's reference is the first four bytes, and they must be 8-byte aligned.

typedef struct {
    bool present;
    int64_t value; // zero for a reference
} FlatField;

#define FLAT_VALUE(number) ((FlatField){true, number})
#define FLAT_REFERENCE FLAT_VALUE(0)

MUST_USE Status flat_start(Buffer *out, size_t *root_reference);

MUST_USE Status flat_add_table(Buffer *out, size_t reference, const FlatField *fields, size_t count,
                               size_t *table);

// The place of a field of a table that was added.
static inline size_t flat_field_place(size_t table, unsigned field) {
    return table + 4 + (size_t)8 * field;
}

// With NULL `items`, they are zeros: references that are filled in later.
MUST_USE Status flat_add_vector(Buffer *out, size_t reference, const void *items, size_t count,
                                size_t item_size, size_t *first);
MUST_USE Status flat_add_string(Buffer *out, size_t reference, Str text);
