// Tests whole vectors of strings against LIKE or RLIKE patterns, by the cheapest means that each
// pattern allows: plain searches where it is only literals and stars, else an automaton, which sees
// only the strings that hold the literals that a match needs.
#pragma once

#include "functions/function.h"
#include "functions/patterns/syntax.h"

typedef struct Matcher Matcher;

// A string matches if it matches any of the patterns. The matcher is thread-safe.
MUST_USE Status matcher_compile(PatternParser parse, const Str *patterns, size_t count, Span place,
                                Arena *arena, const Matcher **matcher, Error *error);

// Writes 0 or 1 for each value of a flat vector. It keeps its state in the call's.
MUST_USE Status matcher_run(const Matcher *matcher, Call *call, const Vector *strings,
                            uint8_t *matches);
