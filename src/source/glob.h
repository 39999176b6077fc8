// The text of globs: comma lists, braces, and wildcards within one name. A backslash makes the
// next character literal.
#pragma once

#include "source/resolver.h"

enum { MAX_GLOB_ALTERNATIVES = 100000 };

// Takes the text before the next comma outside braces and brackets, as str_split() does.
bool glob_split_list(Str *rest, Str *item);

// Appends each pattern that `{a,b}` and `{01..12}` stand for.
MUST_USE Status glob_expand_braces(Str pattern, Arena *arena, StrList *patterns, Error *error);

// How many bytes precede the first wildcard or escape.
size_t glob_literal_length(Str pattern);

// Knows `*`, `?`, `[a-z]` and `[!a]`.
bool glob_matches(const char *pattern, const char *name);
