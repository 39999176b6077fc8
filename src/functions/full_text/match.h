// What the planner needs of MATCH.
#pragma once

#include "functions/function.h"

// As match_bounds(), for a bound call of MATCH on a column that is no string. False if it matches
// nothing.
bool match_call_bounds(Kernel kernel, const void *bound, Value *low, Value *high);

// The words of a text, in lower case, as a multivalue. Queries cannot name it.
extern const Function words_function;
