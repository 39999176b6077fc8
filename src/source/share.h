// A share is what a node needs to read some portions of a table just as the coordinator would: the
// files with their versions, and where each has the table's columns. So a node lists nothing,
// and merges no schemas.
#pragma once

#include "base/wire.h"
#include "source/merge.h"

// What planning needs to know of a table.
typedef struct {
    Schema schema;
    bool may_gain_columns;
    bool has_delegate;
} Outline;

// No option is a secret.
typedef struct {
    Str name;               // in the catalog; or empty
    Options reading;        // the options of its formats and tables
    Options catalog_access; // the others, which say how to connect: from the catalog
    Options query_access;   // and from the query
    Schema declared;
    Schema metadata;
    bool only_declared;
    bool is_of_cluster;
    size_t file_count;
} SharedDataset;

// A BINDING_PARTITION has its constant.
typedef struct {
    uint32_t column;
    FieldBinding binding;
    const Vector *constant;
} SharedColumn;

typedef struct {
    uint32_t dataset;
    bool is_table;
    const char *reader; // the name of its format or table; empty where its scheme tells
    ObjectInfo info;
    const char *shown;
    bool is_settled;
    bool shapes_schema;
    bool was_counted;           // as read, by the node that has its first portion
    Schema declared;            // beyond the dataset's
    LIST(SharedColumn) columns; // those that the scan asks for
    uint64_t stored_hash;       // see share_hash_stored()
    SplitRanges splits;         // of a file
    Division division;          // of a table
} SharedMember;

typedef struct {
    SourceNameList metadata;
    LIST(SharedDataset) datasets;
    LIST(SharedMember) members;
} Share;

// What is read points into the input, which must be counted memory.
void wire_outline(Wire *wire, Outline *outline);
void wire_share(Wire *wire, Share *share);
void wire_options(Wire *wire, Options *options);

// A vector of one row. A version is refused, as its encoding could not be checked.
void wire_constant(Wire *wire, const Vector **constant);

// Tells whether both sides see the same names and types in the member's stored columns.
uint64_t share_hash_stored(const SharedMember *member, const Schema *stored);

// A source for planning alone, whose scans fail. It lives in the arena, and needs no closing.
MUST_USE Status outline_open(const Outline *outline, Arena *arena, Source **source);

// The same, with the rows of the share. Neither argument is trusted, and both outlive the arena.
// The credentials are those of this process, and a query's rules of access apply.
MUST_USE Status share_open(const Share *share, const Outline *outline, Context *context,
                           Registry *registry, const Catalog *catalog, Arena *arena,
                           Source **source, Error *error);
