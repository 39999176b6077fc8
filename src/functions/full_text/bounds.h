// The range of values that MATCH and KQL take a text for.
#pragma once

#include "base/time_zone.h"
#include "data/vector.h"

// The values of a type that a search text stands for: a date without a time is its whole day, and
// a CIDR block its addresses. `low` is above `high` for a number that the type cannot hold.
// STATUS_BAD_DATA, with no message, if the text is not of the type.
MUST_USE Status match_bounds(Type type, Str text, const TimeZone *zone, Arena *arena, Value *low,
                             Value *high);
