// A scan of a snapshot's rows.
//
// A small file is one split, described by its manifest and not opened until it is read. So is any
// file whose manifest says all that the query asks. The others are opened side by side, and give a
// split for each row group. Rows keep their numbers in the file, deleted or not.
#pragma once

#include "table.h"

MUST_USE Status scan_open(const Table *table, const ScanRequest *request, Scan **scan,
                          Error *error);
