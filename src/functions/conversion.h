// The functions behind casts.
#pragma once

#include "functions/function.h"

// Converts its argument to the call's type. It is in no family: only the type checker uses it.
extern const Function implicit_cast;

// The same from long to double, but a value that it would round fails the query.
extern const Function exact_double_cast;

// What `::type` stands for, or NULL.
const Function *conversion_function(Type type);
