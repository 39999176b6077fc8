// Finds the files of a snapshot that a scan must look at. Manifests are read side by side.
#pragma once

#include "manifest.h"
#include "table.h"

typedef struct {
    Entry entry;
    const Spec *spec;
    const ColumnStatistics *known; // of a data file, for each of the request's columns
    FilePlace place;
} PlannedFile;

typedef LIST(const PlannedFile *) PlannedFiles;

typedef struct {
    const int32_t *slots; // for each column of the table: its place in the request, or -1
    PlannedFiles data;    // in the order of the manifests
    PlannedFiles position_deletes;
    PlannedFiles equality_deletes;
} Plan;

// The plan lives as long as the arena.
MUST_USE Status plan_scan(const Table *table, const ScanRequest *request, Arena *arena, Plan *plan,
                          Error *error);
