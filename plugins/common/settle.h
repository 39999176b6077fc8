// Settles a guess about a column by reading all of it.
#pragma once

#include "esqlake/plugin.h"

// Clears `*holds` if a value overturns the column's provisional type.
MUST_USE Status guess_check(Source *source, Context *context, uint32_t column, bool *holds,
                            Error *error);
