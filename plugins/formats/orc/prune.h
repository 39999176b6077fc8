// Judges a filter against the row index and bloom filters of a stripe's row groups.
#pragma once

#include "stripe.h"

// Sets `*skipped` to a block of memory with a flag for each group, or to NULL if the stripe has no
// index. Counts what it skips.
MUST_USE Status prune_groups(Stripe *stripe, const ScanRequest *request, bool **skipped,
                             Error *error);
