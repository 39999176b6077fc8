#include "functions/function.h"

// The families, in the order of the reference page. Each is defined in a file of its own.
#define FOR_EACH_FAMILY(X)             \
    X(arithmetic_operators)            \
    X(comparison_operators)            \
    X(logical_operators)               \
    X(conditional_functions)           \
    X(conversion_functions)            \
    X(rounding_functions)              \
    X(math_functions)                  \
    X(grouping_functions)              \
    X(date_functions)                  \
    X(string_part_functions)           \
    X(string_building_functions)       \
    X(pattern_functions)               \
    X(encoding_functions)              \
    X(network_functions)               \
    X(multivalue_selection_functions)  \
    X(multivalue_set_functions)        \
    X(multivalue_statistics_functions) \
    X(full_text_functions)             \
    X(total_functions)                 \
    X(summary_functions)               \
    /* end */

#define DECLARE(family) extern const FunctionFamily family;
#define ADDRESS(family) &(family),

FOR_EACH_FAMILY(DECLARE)

const FunctionFamily *const function_families[] = {FOR_EACH_FAMILY(ADDRESS) NULL};

const Function *function_find(Str name) {
    if (name.length == 0) {
        return NULL;
    }
    for (const FunctionFamily *const *family = function_families; *family; family++) {
        for (size_t i = 0; i < (*family)->count; i++) {
            const Function *function = &(*family)->functions[i];
            bool same_initial = (function->name[0] | 0x20) == (name.data[0] | 0x20);
            if ((same_initial && str_is(name, function->name)) ||
                (function->aliases && str_is_among(name, function->aliases))) {
                return function;
            }
        }
    }
    return NULL;
}
