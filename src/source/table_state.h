// What the files of a table share.
#pragma once

#include "source/merge.h"

typedef struct {
    Source source;
    Arena arena;
    Merged merged;
    Context *context;
    DatasetList datasets;
    MetadataList metadata;

    // What the counters have been told, since a query may be planned and scanned again.
    uint64_t counted_files;
    uint64_t counted_files_left_out;
    uint64_t counted_folders_left_out;
} Table;
