// The names that the pragma `disable` takes, besides those of the logical rules.
#pragma once

#include "base/context.h"

// Ends with NULL.
extern const char *const physical_rule_names[];
