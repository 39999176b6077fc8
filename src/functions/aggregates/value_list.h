// A growing list of values, for the state of a group. All zeros is an empty one.
#pragma once

#include "functions/aggregate.h"

typedef struct {
    void *values;
    uint32_t count;
    uint32_t capacity;
} ValueList;

MUST_USE Status value_list_grow(ValueList *list, size_t width, Arena *heap);

// String bytes are not copied.
MUST_USE static inline Status value_list_add(ValueList *list, Type type, Value value, Arena *heap) {
    if (UNLIKELY(list->count == list->capacity)) {
        TRY(value_list_grow(list, type_width(type), heap));
    }
    values_set(type, list->values, list->count++, value);
    return STATUS_OK;
}

// A row for each group being read out. `first_list` is that of group 0, and `state_size` the
// distance to the next.
MUST_USE Status value_lists_read(const ValueList *first_list, size_t state_size, Type type,
                                 const Readout *readout, const Vector **lists);

// Reorders the values within each row of `lists` by those of `keys`, which has as many in each row;
// ties by their own.
MUST_USE Status value_lists_sort(const Vector **lists, const Vector *keys, bool descending,
                                 Arena *arena);
