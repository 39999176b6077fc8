// Divides a table among nodes by its data files. They all read the snapshot and the schema that the
// coordinator has read, whatever is committed meanwhile, and only the manifests that they need.
#pragma once

#include "table.h"

MUST_USE Status table_divide(Source *source, const ScanRequest *request, Arena *arena,
                             Division *division, Error *error);

// Sets the table's view and chosen files, before it is found.
MUST_USE Status table_take_division(Table *table, const Division *division, Error *error);

// Whether any data file from `first` to `last` is to be read.
bool table_reads_any(const Table *table, FilePlace first, FilePlace last);
