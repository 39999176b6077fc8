// What the kernels that take whole cells share.
#pragma once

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

// Whether one of some values sorts before another. With a constant `storage` this is one
// comparison.
static ALWAYS_INLINE bool values_precede(Storage storage, const void *values, size_t a, size_t b) {
    switch (storage) {
    case STORAGE_BOOL:
        return ((const uint8_t *)values)[a] < ((const uint8_t *)values)[b];
    case STORAGE_INT32:
        return ((const int32_t *)values)[a] < ((const int32_t *)values)[b];
    case STORAGE_INT64:
        return ((const int64_t *)values)[a] < ((const int64_t *)values)[b];
    case STORAGE_UINT64:
        return ((const uint64_t *)values)[a] < ((const uint64_t *)values)[b];
    case STORAGE_DOUBLE:
        return compare_doubles(((const double *)values)[a], ((const double *)values)[b]) < 0;
    default: {
        Str left = ((const Str *)values)[a];
        Str right = ((const Str *)values)[b];
        bool differ_at_once = left.length && right.length && left.data[0] != right.data[0];
        return differ_at_once ? (uint8_t)left.data[0] < (uint8_t)right.data[0]
                              : str_compare(left, right) < 0;
    }
    }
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
