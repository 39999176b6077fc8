// The dictionary of a column chunk, as it is built.
#pragma once

#include "plain.h"

typedef struct {
    uint32_t hash;
    uint32_t code_plus_one;
} ValueSlot;

typedef struct {
    Buffer plain;  // the entries, as their page will hold them
    Buffer starts; // where each string lies in it, as a size_t
    uint32_t count;
    ValueSlot *slots;
    uint32_t capacity;

    // For the latest input dictionary: the code plus one of each value that has been looked up.
    uint64_t identity;
    Buffer known_codes;
} ValueTable;

void value_table_init(ValueTable *table, Budget *budget);

// Leaves an empty table.
void value_table_free(ValueTable *table);

// Gives the code of each selected value of a flat or constant vector, and adds those that are new.
MUST_USE Status value_table_encode(ValueTable *table, const Vector *owner, Selection values,
                                   Arena *scratch, uint32_t *codes);

// The entries, as a flat vector that lasts until the table changes. NULL when memory runs out.
MUST_USE const Vector *value_table_entries(const ValueTable *table, Type type, Arena *scratch);
