// Judges the pushed filter against a manifest's partitions, and a file's partition and metrics.
#pragma once

#include "manifest.h"

// For one thread. `known` has a place for each of the request's columns.
typedef struct {
    Statistics statistics;
    const ScanRequest *request;
    const WantedMetrics *wanted;
    const Spec *spec;
    const PartitionRanges *partition;
    ColumnStatistics *known;
    Arena *arena;
} Pruner;

// Starts `known` afresh, from the partition of a file of `rows` rows, or of a manifest.
MUST_USE Status prune_by_partition(Pruner *pruner, const PartitionRanges *partition, int64_t rows,
                                   bool *ruled_out, Error *error);

// Then adds the file's metrics.
MUST_USE Status prune_by_metrics(Pruner *pruner, const Entry *entry, const Metrics *metrics,
                                 bool *ruled_out, Error *error);
