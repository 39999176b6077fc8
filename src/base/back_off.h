// Waiting before another try.
#pragma once

#include "base/context.h"

// `first_millis`, doubled for each earlier retry up to `longest_millis`, less a random part of up
// to half, so that callers which failed together do not return together.
int64_t back_off_millis(int64_t first_millis, int64_t longest_millis, int64_t retries);

// Sleeps, unless the query is cancelled meanwhile.
MUST_USE Status back_off_wait(const Context *context, int64_t millis);
