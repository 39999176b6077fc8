// An Iceberg table as a source, however its metadata is found. The way through:
//
//     table.c      the metadata's JSON: snapshot, schema, partition specs
//     plan.c       manifests (avro.c, manifest.c), pruned by partition.c and pruning.c
//     scan.c       splits, after positions.c and equality.c have read the deletes
//     data_file.c  rows, which the file's own format decodes (projection.c), less the deleted ones
#pragma once

#include "table.h"

// For a plugin's list of options.
#define TABLE_OPTIONS "snapshot_id", "as_of", "branch", "tag", "metadata_table"

// Readies the table's storage, and gives it metadata that lives in its arena, by table_interpret().
typedef Status (*TableFinder)(Table *table, const char *location, Error *error);

// `division` is NULL, except on a node.
MUST_USE Status source_open(const SourceConfig *config, const char *location,
                            const Division *division, TableFinder find, Source **source,
                            Error *error);
