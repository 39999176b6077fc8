// Scans blocks of JSON records into columns.
#pragma once

#include "formats/ndjson/layout.h"

MUST_USE Status json_open_scanner(const TextFormat *format, const ScanGoal *goal, Budget *budget,
                                  RowScanner **scanner);
