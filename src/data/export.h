// What the writers of every format need of vectors.
#pragma once

#include "data/vector.h"

// The vector as typed formats store it: ips and versions become their text. It has offsets only if
// `multivalued`, which is what the column's field says.
MUST_USE Status vector_for_export(const Vector *vector, bool multivalued, Arena *arena,
                                  const Vector **exported, Error *error);

// Copies a vector's string in steps of 16 bytes, so it may write that far into `to`'s padding.
static inline void copy_padded(char *to, const char *from, size_t size) {
    memcpy(to, from, 16);
    for (size_t at = 16; at < size; at += 16) {
        memcpy(to + at, from + at, 16);
    }
}
