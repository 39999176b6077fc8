// The right side of a join, as its build step leaves it for any number of probes.
#pragma once

#include "exec/grouper.h"

// The numbers of a lone integer key whose values lie close together, by distance from the least.
typedef struct {
    int64_t least;
    uint64_t span; // the entry at this distance stands for all the values outside
    uint32_t *numbers;
} DenseKeys;

// Keys are numbered by the grouper or, if there is none, by `dense`. One number more, `no_key`,
// stands for all other keys, and matches the row of nulls that ends every column.
typedef struct {
    const Vector **columns; // flat; one for each column that the build step carries
    uint32_t null_row;
    Grouper *grouper;
    DenseKeys dense;
    uint32_t no_key;

    // Key k matches rows[starts[k] .. starts[k + 1]), of which there is at least one. `starts` is
    // NULL when that is always just rows[k], and `rows` too when that is always k.
    const uint32_t *starts;
    const uint32_t *rows;

    // By key: it is also one of several values in some row, which it does not match. Or NULL.
    uint8_t *in_multivalue;
} JoinTable;

// Marks the rows with a null key, and those with a multivalue.
enum { KEY_IS_NULL = 1, KEY_IS_MULTIVALUE = 2 };

// Sets `*flaws` to NULL when no row has any.
MUST_USE Status join_find_flaws(const Vector *const *keys, size_t key_count, uint32_t rows,
                                Arena *arena, uint8_t **flaws);

// Of a flat vector of 32 or 64 bits.
static inline int64_t integer_at(const Vector *flat, uint32_t row) {
    return type_storage(flat->type) == STORAGE_INT32 ? ((const int32_t *)flat->values)[row]
                                                     : ((const int64_t *)flat->values)[row];
}
