// Decodes manifest lists and manifests. Whatever a record points to lasts until the next is read.
#pragma once

#include "avro.h"
#include "partition.h"

typedef LIST(PartitionRange) PartitionRanges;

// A record of a manifest list.
typedef struct {
    Str path;
    int64_t size;    // or COUNT_UNKNOWN
    int64_t spec_id; // or COUNT_UNKNOWN, if only the manifest itself says
    int64_t sequence;
    int64_t live_files; // or COUNT_UNKNOWN
    int64_t live_rows;  // likewise
    bool has_deletes;
    PartitionRanges partition; // none, or one for each field of the spec
} Manifest;

typedef enum {
    CONTENT_DATA,
    CONTENT_POSITION_DELETES,
    CONTENT_EQUALITY_DELETES,
} Content;

// A record of a manifest: a data file, a delete file or a deletion vector.
typedef struct {
    bool is_live;
    Content content;
    Str path;
    Str format;
    int64_t size;
    int64_t rows;
    int64_t sequence;
    PartitionRanges partition;
    Str partition_key; // equal where the spec and all the values are

    // Of position deletes: the bounds of the data files' paths, with NULL data where unknown.
    Str first_path;
    Str last_path;
    ByteRange blob; // of a deletion vector; else its size is COUNT_UNKNOWN
    LIST(int64_t) equality_ids;
} Entry;

// What an entry says of one column. Counts may be COUNT_UNKNOWN, and a bound's data NULL.
typedef struct {
    Str lower;
    Str upper;
    int64_t values;
    int64_t nulls;
    int64_t nans;
} Metrics;

// The columns whose metrics are decoded.
typedef struct {
    const Columns *columns;
    const int32_t *slots; // for each column: its place among the metrics, or -1
    size_t count;
} WantedMetrics;

// Either count, and so the sum, may be unknown.
static inline int64_t count_add(int64_t a, int64_t b) {
    return a < 0 || b < 0 || a > INT64_MAX - b ? COUNT_UNKNOWN : a + b;
}

MUST_USE Status manifest_decode(AvroFile *list, Arena *arena, Manifest *manifest, Error *error);

MUST_USE Status entry_decode(AvroFile *file, const Manifest *manifest, const WantedMetrics *wanted,
                             Arena *arena, Entry *entry, Metrics *metrics, Error *error);

// Makes all that the entry points to live as long as the arena.
MUST_USE Status entry_keep(Entry *entry, Arena *arena);
