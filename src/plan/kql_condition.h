// The expression for one KQL condition, such as `status >= 500` or `user.*: adm*`.
#pragma once

#include "plan/scope.h"

// A field's name or a value, with its escapes resolved.
typedef struct {
    Str text;
    const char *pattern; // for LIKE, if there is a wildcard; else NULL
    bool quoted;
} KqlText;

typedef struct {
    ExprBuilder builder;
    const Scope *scope;
    Span place;
    bool ignores_case;
    bool is_exact; // a keyword is never taken for prose
    bool needs_all_words;
} KqlContext;

// Has dates without a zone read in this one, unless it is NULL.
MUST_USE Status kql_use_zone(KqlContext *context, const char *zone);

// `comparison` is ":", "<", "<=", ">" or ">=".
MUST_USE Status kql_condition(const KqlContext *context, KqlText field, const char *comparison,
                              KqlText value, const Expr **condition);

typedef struct {
    const char *comparison;
    KqlText value;
} KqlBound;

// Whether one value of the field is within all the bounds, of which the lower ones come first.
MUST_USE Status kql_range(const KqlContext *context, KqlText field, const KqlBound *bounds,
                          size_t count, const Expr **condition);

// AND or OR of any number of conditions.
MUST_USE Status kql_join(const KqlContext *context, bool is_and, ExprList conditions,
                         const Expr **joined);
