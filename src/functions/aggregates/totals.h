// The aggregates whose state is a few words: counts, sums and extremes.
#pragma once

#include "functions/aggregate.h"

extern const Aggregate count_aggregate, count_distinct_aggregate;
extern const Aggregate sum_integers, sum_longs, sum_doubles;
extern const Aggregate average_integers, average_longs, average_doubles;
extern const Aggregate min_scalars, max_scalars, min_strings, max_strings;
