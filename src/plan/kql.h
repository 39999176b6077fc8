// KQL, the Kibana Query Language, as an ordinary boolean expression that is never null.
#pragma once

#include "plan/scope.h"

// A field that is not in the scope matches nothing. Errors are reported at `place`.
MUST_USE Status kql_translate(const ExprBuilder *builder, Str query, const Options *options,
                              const Scope *scope, Span place, const Expr **result);
