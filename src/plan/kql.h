// KQL, the Kibana Query Language, as an ordinary boolean expression that is never null.
#pragma once

#include "plan/kql_condition.h"

MUST_USE Status kql_resolve_escapes(Arena *arena, Str raw, bool quoted, KqlText *result);

// A field that is not in the scope matches nothing. Errors are reported at `place`.
MUST_USE Status kql_translate(const ExprBuilder *builder, Str query, const Options *options,
                              const Scope *scope, Span place, const Expr **result);
