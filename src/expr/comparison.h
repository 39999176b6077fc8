// Puts comparisons into the form that kernels and pushed filters expect.
#pragma once

#include "expr/signature.h"

static inline bool role_is_comparison(Role role) {
    return role >= ROLE_EQUAL && role <= ROLE_GREATER_EQUAL;
}

// Chooses a comparison's signature, with its constant on the right and, where nothing is lost, of
// the left side's type. A column then needs no cast.
MUST_USE Status comparison_choose(const ExprBuilder *builder, Overload *comparison);

// Leaves in an IN only the constants of its value's type; the other items become equalities, which
// are appended to `equalities`.
MUST_USE Status comparison_split_list(const ExprBuilder *builder, Overload *in,
                                      ExprList *equalities);
