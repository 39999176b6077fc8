// What the kernels that take whole cells share.
#pragma once

#include "data/order.h"
#include "functions/apply.h"

// clang-format off
#define VALUES_PARAMETER {.types = TYPES_ANY}
#define UNIFIED_VALUES_PARAMETER {.types = TYPES_ANY, .unify = true}
// clang-format on

// Reads an argument that should be one value. False if it is null; or several, which warns.
static inline bool call_single_value(Call *call, size_t index, uint32_t row, Value *value) {
    Cell cell = vector_cell(call->args[index], row);
    if (cell.count > 1) {
        call_fail(call, row, MULTIVALUE_PROBLEM);
    } else if (cell.count == 1) {
        *value = cell_value(cell, 0);
    }
    return cell.count == 1;
}

// Makes the first argument the result, as when no row has several values.
MUST_USE static inline Status call_pass_through(Call *call) {
    Vector *result;
    TRY_ALLOC(call->result = result = ARENA_NEW(call->arena, Vector));
    *result = *call->args[0];
    result->type = call->type;
    result->identity = 0;
    return STATUS_OK;
}

// Whether the value at `a` sorts before the one at `b`, given their order words.
static ALWAYS_INLINE bool value_precedes(Storage storage, const void *values, size_t a,
                                         uint64_t a_key, size_t b, uint64_t b_key) {
    if (storage == STORAGE_STR && UNLIKELY(a_key == b_key)) {
        return str_compare(((const Str *)values)[a], ((const Str *)values)[b]) < 0;
    }
    return a_key < b_key;
}

// A word that equal values share. Of strings, unequal ones may too.
static ALWAYS_INLINE uint64_t value_print(Storage storage, const void *values, size_t index) {
    uint64_t key = order_word(storage, values, index);
    if (storage != STORAGE_STR) {
        return key;
    }
    Str text = ((const Str *)values)[index];
    uint64_t tail = load_u64(text.data + MAX(text.length, 8) - 8) & -(uint64_t)(text.length > 8);
    return key + tail + text.length;
}

// Calls `function(storage, ...)` with the storage as a constant.
#define WITH_STORAGE(storage, function, ...)                               \
    ((storage) == STORAGE_BOOL     ? function(STORAGE_BOOL, __VA_ARGS__)   \
     : (storage) == STORAGE_INT32  ? function(STORAGE_INT32, __VA_ARGS__)  \
     : (storage) == STORAGE_INT64  ? function(STORAGE_INT64, __VA_ARGS__)  \
     : (storage) == STORAGE_UINT64 ? function(STORAGE_UINT64, __VA_ARGS__) \
     : (storage) == STORAGE_DOUBLE ? function(STORAGE_DOUBLE, __VA_ARGS__) \
                                   : function(STORAGE_STR, __VA_ARGS__))

// A copy of a flat vector with the values of each row in order. NULL when memory runs out.
MUST_USE Vector *cells_sorted(const Vector *flat, bool descending, Arena *arena);

// Loops over the few values of each row mispredict a branch a row. The functions below serve
// kernels that go through all the values of a vector with offsets in one loop instead.

// The row of each value. NULL when memory runs out.
MUST_USE const uint32_t *cells_value_rows(const Vector *flat, Arena *arena);

// The vector with only the values whose marks are 1. NULL when memory runs out.
MUST_USE const Vector *cells_keep(const Vector *flat, const uint8_t *marks, Type type,
                                  Arena *arena);
