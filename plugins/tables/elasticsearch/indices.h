// The source: the indices behind some names, as one table.
#pragma once

#include "tables/elasticsearch/query.h"
#include "tables/elasticsearch/snapshot.h"

// A share of the documents that one reader pages through.
typedef struct {
    const char *index; // the only one that it reads; or NULL
    int id;
    int count;  // of its kind; 1 for no slicing
    int shards; // that it spans at most
} Slice;

typedef LIST(Slice) SliceList;

// What a scan asks for, in a form that outlives its plan.
typedef struct {
    ColumnNumbers columns;
    json_t *query;
    json_t *sort;         // the keys, if the order matters; else NULL
    json_t *verdicts;     // by column number, those that the query settles for every hit
    int64_t limit;        // or COUNT_UNKNOWN
    int64_t rows_to_pass; // see ScanRequest
} Retrieval;

typedef struct {
    Source source; // its schema has a Field for each of the mapping's
    Arena arena;
    Cluster cluster;
    Line line;
    const char *names; // percent-encoded
    json_t *described; // the replies `about`, `indices` and `capabilities`
    Mapping mapping;
    size_t mapped_count; // the fields before the metadata and the searches

    int64_t max_slices;
    int64_t page_size; // or 0, to go by the size of the documents
    int64_t max_rows;  // or 0
    int64_t keep_alive_seconds;
    const char *arrays; // or NULL

    Snapshot *snapshot;           // from the first search on
    SliceList portions;           // on a data node, all that it reads
    const Retrieval *last_scan;   // or NULL
    _Atomic uint32_t last_misfit; // the column whose list overturned a guess, plus one
} Indices;

// Reads the options. Close its source even after a failure, unless it is NULL.
MUST_USE Status indices_create(const SourceConfig *config, const char *location, Indices **indices,
                               Error *error);

// Makes the schema, with no lists yet, from `described`.
MUST_USE Status indices_read_mapping(Indices *indices, const SourceConfig *config, Error *error);

// Opens it at the first call. Not for several threads at once.
MUST_USE Status indices_snapshot(Indices *indices, Snapshot **snapshot, Error *error);

MUST_USE Status indices_ask(Indices *indices, Inquiry inquiry, Arena *arena, json_t **reply,
                            Error *error);
