// Elasticsearch's Query DSL, as an ordinary boolean expression that is never null.
#pragma once

#include "plan/scope.h"

// A field that is not in the scope matches nothing. Errors are reported at `place`.
MUST_USE Status query_dsl_translate(const ExprBuilder *builder, const char *json,
                                    const Scope *scope, Span place, const Expr **result);
