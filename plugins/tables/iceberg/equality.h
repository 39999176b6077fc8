// Deletes by equality. All the files of one partition with the same key columns make one hash
// table, from a key to the last sequence number that deleted it: so a row costs one look-up however
// many files there are.
#pragma once

#include "projection.h"

typedef struct KeySet KeySet;
typedef LIST(KeySet *) KeySets;

typedef struct {
    const Table *table;
    Columns *columns;
    KeySets sets; // by partition, with the global ones first
} EqualityDeletes;

// Groups the files. Key columns that have been dropped are added to `columns`.
MUST_USE Status equality_group(EqualityDeletes *deletes, const PlannedFiles *files, Arena *arena,
                               Error *error);

// Marks every key column in `wanted`, which has a flag for each of `columns`.
void equality_want_columns(const EqualityDeletes *deletes, bool *wanted);

// The sets that apply to a data file. They are filled by the next equality_load().
MUST_USE Status equality_find(const EqualityDeletes *deletes, const PlannedFile *data, Arena *arena,
                              KeySets *sets);
MUST_USE Status equality_load(const EqualityDeletes *deletes, Arena *arena, Error *error);

const uint32_t *key_set_columns(const KeySet *set, size_t *count);

// Clears `alive` for the rows that the set deletes from a file of that sequence number. `keys` has
// a vector for each of its columns.
void key_set_apply(const KeySet *set, const Vector *const *keys, uint32_t rows, int64_t sequence,
                   uint8_t *alive);
