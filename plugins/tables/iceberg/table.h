// A table at one snapshot, as its metadata and the query's options describe it.
#pragma once

#include "partition.h"
#include "storage.h"

typedef struct {
    Source source;
    Context *context;
    Arena arena;
    TableStorage storage;
    json_t *metadata;

    const json_t *snapshot; // NULL for a table with no rows yet
    Columns columns;
    LIST(Spec) specs;
} Table;

// Given the metadata, chooses the snapshot and reads its schema and the partition specs.
MUST_USE Status table_interpret(Table *table, Error *error);

// NULL when there is none.
const Spec *table_find_spec(const Table *table, int64_t id);

// Adds a column that only other schemas than the snapshot's have.
MUST_USE Status table_recall_column(const Table *table, int64_t id, Columns *columns, Arena *arena,
                                    Error *error);
