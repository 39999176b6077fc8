// Values in the PLAIN encoding, where a string follows its length; but a boolean takes a byte.
#pragma once

#include "base/buffer.h"
#include "data/vector.h"

static inline Str plain_string_at(const char *plain) {
    return (Str){plain + sizeof(uint32_t), load_u32(plain)};
}

// Appends the selected ones among the values of a flat or constant vector.
MUST_USE Status plain_append(Buffer *plain, const Vector *owner, Selection values);

// The least and greatest of some values, NaN aside. Each holds a number's or a string's bytes.
typedef struct {
    bool known;
    Buffer min;
    Buffer max;
    int64_t nan_count;
} Bounds;

MUST_USE Status bounds_widen(Bounds *bounds, Storage storage, Str plain);
