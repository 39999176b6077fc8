// Runs a date function once for each bucket of time instead of once a row.
//
// The dates of a page mostly fall in a few days or hours. Where a function's result is the same
// throughout each bucket of some grid, it comes back as a constant or a small dictionary, which
// later functions and groupings use without hashing. The dictionary is kept while it covers pages.
#pragma once

#include "functions/dates/grid.h"
#include "functions/function.h"

// The call's last argument holds the dates, and any other is constant. `kernel` looks at only that
// one, fills in `values`, and keeps no state.
MUST_USE Status timeline_apply(Call *call, const TimeGrid *grid, Kernel kernel);

static inline const Vector *call_dates(const Call *call) {
    return call->args[call->arg_count - 1];
}
