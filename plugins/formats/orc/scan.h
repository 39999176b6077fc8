// A scan of one file, with a split for each stripe.
#pragma once

#include "file.h"

MUST_USE Status scan_open(const OrcFile *file, const ScanRequest *request, Scan **opened,
                          Error *error);
