// Verifies what rules must preserve, so that a faulty one gives an error and not a wrong answer.
#pragma once

#include "plan/logical.h"

MUST_USE Status plan_check(const LogicalPlan *plan, Arena *scratch, Error *error);
