// Numbers distinct values 0, 1, 2... and keeps one copy of each.
#pragma once

#include "base/buffer.h"
#include "data/vector.h"

typedef struct {
    Type type;
    Arena *text; // for the bytes of strings
    Buffer values;
    uint32_t count;
    uint64_t *slots; // 32 bits of a hash, above one more than a number
    size_t slot_count;

    // The numbers of the entries of the latest dictionary, as far as rows have held them.
    uint64_t identity;
    Buffer entry_numbers;
} ValueSet;

ValueSet value_set_start(Type type, Arena *text);
void value_set_free(ValueSet *set);
size_t value_set_size(const ValueSet *set);

// Takes a flat or dictionary vector in which every row has one value.
MUST_USE Status value_set_add(ValueSet *set, const Vector *vector, Arena *scratch,
                              uint32_t *numbers);
