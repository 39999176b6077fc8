// Unicode's full case mappings, in no particular language.
#pragma once

#include "functions/function.h"

MUST_USE Status to_lower(Call *call);
MUST_USE Status to_upper(Call *call);

// The same for a flat vector of strings, which may have multivalues.
MUST_USE Status strings_to_lower(const Vector *flat, Arena *arena, const Vector **lower,
                                 Error *error);
