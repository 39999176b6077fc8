// Asks the cluster what a mapping does not tell of some fields.
#pragma once

#include "tables/elasticsearch/indices.h"

typedef struct {
    uint32_t column; // one that has doc values
    bool counts_distinct;

    bool is_single; // no document has several values there
    double largest; // magnitude of a number or date
    double span;    // from the least of them to the greatest
    double values;
    double distinct; // an estimate
} Finding;

typedef struct {
    LIST(Finding) fields;
    bool is_weighted; // by its `_doc_count`, a document counts as several in an aggregation
} Findings;

// Adds a question unless it is there, and gives its place.
MUST_USE Status findings_add(Findings *findings, uint32_t column, Arena *arena, Finding **finding);

// Fills them in for the documents that the query finds, in one request.
MUST_USE Status probe_fields(Indices *indices, json_t *query, Findings *findings, Error *error);

// A cluster sorts a null as the greatest or least number, and -0.0 before 0.0. Says whether a key
// has a value that would so come out of order.
MUST_USE Status probe_missorted(Indices *indices, const ScanKey *keys, size_t count, bool *has_any,
                                Error *error);

// Forgets the `ignore_above` of those columns where the cluster can vouch that no value exceeds it.
MUST_USE Status probe_ignored(Indices *indices, const ColumnNumbers *columns, Error *error);
