// Rewrites a logical plan by the rules that the pragma `disable` leaves on. With any subset of them
// the plan gives the same rows. A rule may spare work that would have warned, but adds no warning.
#pragma once

#include "plan/logical.h"

typedef LIST(const char *) RuleNames;

// Fails if the pragma names a rule that does not exist.
MUST_USE Status optimizer_check_switches(const Context *context, Error *error);

// Appends to `fired` the rules that changed something, once each.
MUST_USE Status optimize_plan(LogicalPlan *plan, Arena *arena, RuleNames *fired, Error *error);
