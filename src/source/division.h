// Cuts a table into portions for the nodes of a cluster, and makes shares of them.
#pragma once

#include "source/obstacle.h"
#include "source/share.h"

// A row group, a range of a text file, a whole file, or a portion of a table plugin.
typedef struct {
    uint32_t part;
    SplitRange splits; // of a file; of a table plugin, `first` counts its portions
    int64_t size;      // in stored bytes; or COUNT_UNKNOWN
} TablePortion;

typedef struct {
    const Merged *merged;
    const ScanRequest *request;
    LIST(TablePortion) portions; // in row order
    Division *divisions;         // of each part that is a table
    bool is_declined;            // by one of those
} TableDivision;

Outline table_outline(const Source *table);

// Of all its files; COUNT_UNKNOWN if it takes a division to tell.
int64_t table_stored_size(const Source *table);

// Leaves out, and counts as skipped, what the request's filter rules out.
MUST_USE Status table_divide(Source *table, const ScanRequest *request, Arena *arena,
                             TableDivision *division, Error *error);

// `chosen` are positions among the portions, ascending. Thread-safe.
MUST_USE Status division_share(const TableDivision *division, const uint32_t *chosen, size_t count,
                               Arena *arena, Share *share);

// For messages: a file's name, and which of its splits. NULL when memory runs out.
MUST_USE const char *division_name_portion(const TableDivision *division, uint32_t portion,
                                           Arena *arena);
