// Rules out rows that the footer's statistics could not, at the price of some reading. What is read
// stays with the reader's chunks, so a dictionary or an offset index is not read twice.
#pragma once

#include "group_reader.h"

// Asks dictionaries and bloom filters. `*skipped_by` is the method that ruled the group out, or 0.
MUST_USE Status prune_by_values(GroupReader *reader, const ScanRequest *request,
                                SkipMethod *skipped_by, Error *error);

// Narrows the reader's one range to the pages that the page index allows.
MUST_USE Status prune_by_pages(GroupReader *reader, const ScanRequest *request, Error *error);
