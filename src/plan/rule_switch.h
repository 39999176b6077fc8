// The pragma `disable` lists the rules to leave out, or says "all".
#pragma once

#include "base/context.h"

bool rule_enabled(const Context *context, const char *name);

// The rules of physical planning. Ends with NULL.
extern const char *const physical_rule_names[];
