// The two pattern languages that match a whole string. Errors are reported at `place`.
#pragma once

#include "functions/patterns/term.h"

typedef Status (*PatternParser)(TermStore *store, Str pattern, Span place, const Term **term,
                                Error *error);

// LIKE: `*`, `?` and backslash.
MUST_USE Status parse_wildcard(TermStore *store, Str pattern, Span place, const Term **term,
                               Error *error);

// RLIKE: Lucene's regular expressions, with all the optional operators.
MUST_USE Status parse_lucene(TermStore *store, Str pattern, Span place, const Term **term,
                             Error *error);
