// Shorthand for the signatures of functions on strings.
#pragma once

#include "functions/function.h"

// clang-format off
#define STRING_PARAMETER {.types = TYPES_STRING}
#define CONSTANT_STRING_PARAMETER {.types = TYPES_STRING, .constant = true}
#define INTEGER_PARAMETER {.types = TYPE_BIT(TYPE_INTEGER)}
#define OPTIONAL_INTEGER_PARAMETER {.types = TYPE_BIT(TYPE_INTEGER), .optional = true}
// clang-format on

// The signatures of a function of one string.
#define OF_ONE_STRING(type, function) \
    SIGNATURES({.parameters = {STRING_PARAMETER}, .returns = (type), .kernel = (function)})

// Whether an argument is a single string that is known when binding.
static inline bool binding_string(const Binding *binding, size_t index, Str *text) {
    if (!binding->constants[index] || vector_cell(binding->constants[index], 0).count != 1) {
        return false;
    }
    *text = binding_value(binding, index).str;
    return true;
}
