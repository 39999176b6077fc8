// Runs a scalar function's kernel under the rules for nulls and multivalues.
#pragma once

#include "functions/function.h"

// `call` has everything but `values`, `nulls` and `constant_args`, and its arguments may be of any
// form. Sets `result`, and `problem` if a row failed.
MUST_USE Status function_apply(InputMode input, Kernel kernel, Call *call);

extern const char MULTIVALUE_PROBLEM[];
