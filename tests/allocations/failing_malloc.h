// Stands in for malloc and its kin in the whole process, libraries included, and fails on request.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// Counts allocations from here. The one with this number fails, and if `lasts`, all after it too.
void allocations_start(size_t failing, bool lasts);

// Ends the failures, and gives the count.
size_t allocations_stop(void);
