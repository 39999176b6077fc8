// What KQL shares with MATCH.
#pragma once

#include "functions/function.h"

// The values of a type that a search text stands for: a date without a time is its whole day, and
// a CIDR block its addresses. `low` is above `high` for a number that the type cannot hold.
// STATUS_BAD_DATA, with no message, if the text is not of the type.
MUST_USE Status match_bounds(Type type, Str text, const TimeZone *zone, Arena *arena, Value *low,
                             Value *high);

// The same for a bound call of MATCH on a column that is no string. False if it matches nothing.
bool match_call_bounds(Kernel kernel, const void *bound, Value *low, Value *high);

// The words of a text, in lower case, as a multivalue. Queries cannot name it.
extern const Function words_function;
