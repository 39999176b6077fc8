// Predicates that are true of a row when they are true of any of its values.
#pragma once

#include "functions/function.h"

// Writes 0 or 1 for each value of the call's first argument.
typedef Status (*ValueTest)(Call *call, uint8_t *marks);

// The body of a kernel that takes whole cells. A null row gives false.
MUST_USE Status call_any_value(Call *call, ValueTest test);

// A ValueTest for a call whose `bound` is a Value: marks the values that equal it.
MUST_USE Status mark_equal_values(Call *call, uint8_t *marks);
