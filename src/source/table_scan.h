// Scans the files of a table one after another, as if they were one with the merged schema. A
// file's own scan is open only while it has splits to give or to finish.
#pragma once

#include "source/merge.h"

MUST_USE Status table_scan_open(Context *context, const Merged *merged, const ScanRequest *request,
                                Scan **scan);
