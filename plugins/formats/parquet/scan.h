// A scan of one file: a split for each row group that has rows.
#pragma once

#include "footer.h"

MUST_USE Status scan_open(const ParquetFile *file, const ScanRequest *request, Scan **scan);
