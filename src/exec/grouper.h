// Numbers the distinct tuples of some key columns 0, 1, 2... Null equals null, NaN equals NaN and
// the two zeros are equal. Keys may be of any form, but no row may hold several values.
#pragma once

#include "exec/grouping/key_table.h"
#include "functions/aggregate.h"

typedef struct Grouper Grouper;

// With no key, there is one group from the start.
MUST_USE Status grouper_create(Budget *budget, const Type *types, size_t key_count,
                               Grouper **grouper);
void grouper_destroy(Grouper *grouper);

uint32_t grouper_count(const Grouper *grouper);
size_t grouper_size(const Grouper *grouper); // in bytes

// Finds a string key that has nearly as many values as there are groups, if there are several keys.
bool grouper_find_telling_key(const Grouper *grouper, size_t *key);

// Makes room for this many groups in all.
MUST_USE Status grouper_reserve(Grouper *grouper, size_t groups);

// Finds or adds each row's group. The ids lie in `scratch`.
MUST_USE Status grouper_add(Grouper *grouper, const Vector *const *keys, uint32_t rows,
                            Arena *scratch, GroupIds *ids);

// Finds each row's group, or NO_GROUP. Thread-safe while nothing is added.
MUST_USE Status grouper_find(const Grouper *grouper, const Vector *const *keys, uint32_t rows,
                             Arena *scratch, uint32_t *groups);

// The keys of consecutive groups, as flat vectors that may point into the grouper.
MUST_USE Status grouper_keys(const Grouper *grouper, uint32_t first, uint32_t count, Arena *arena,
                             const Vector **keys);

// Gives a row with multivalued keys one row for each combination of their distinct values.
// Replaces `keys`, and says in `sources` which row each came from; its `rows` is NULL when nothing
// changed. The result may be longer than a page.
MUST_USE Status keys_expand(const Vector **keys, size_t key_count, uint32_t rows, Arena *arena,
                            Selection *sources);

// The most rows that keys_expand() can give where several keys multiply; else 0. Refuses a row with
// too many.
MUST_USE Status keys_count_combinations(const Vector *const *keys, size_t key_count, uint32_t rows,
                                        uint64_t *total, Error *error);
