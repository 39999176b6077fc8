// Scans blocks of a table into rows.
#pragma once

#include "formats/csv/dialect.h"

MUST_USE Status csv_open_scanner(const TextFormat *format, const ScanGoal *goal, Budget *budget,
                                 RowScanner **scanner);
