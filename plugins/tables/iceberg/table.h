// A table at one snapshot, as its metadata and the query's options describe it.
#pragma once

#include "partition.h"
#include "storage.h"

// What the options have come to.
typedef struct {
    int64_t snapshot_id;
    int64_t schema_id;
    const char *metadata_name; // of the latest file in the table's folder; or NULL or empty
} TableView;

// The position of a manifest in its list, and that of an entry in the manifest.
typedef uint64_t FilePlace;

static inline FilePlace file_place(uint32_t manifest, uint32_t entry) {
    return (uint64_t)manifest << 32 | entry;
}

typedef struct {
    Source source;
    Context *context;
    Arena arena;
    TableStorage storage;
    json_t *metadata;

    TableView view;
    FilePlace *chosen; // on a node, which is given its view: the data files to read, ascending
    size_t chosen_count;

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
