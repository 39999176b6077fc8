// A backtracking regular expression, on PCRE2's JIT, with limits on its work. One thread at a time.
#pragma once

#include "base/context.h"
#include "functions/patterns/dialect.h"

typedef struct Regex Regex;

#define GROUP_UNSET SIZE_MAX

// Where a group matched, in bytes. Group 0 is the whole match.
typedef struct {
    size_t start;
    size_t end;
} GroupSpan;

// The regex lives in the arena. A malformed one gives STATUS_BAD_QUERY and just the reason.
MUST_USE Status regex_create(const RegexSource *source, Arena *arena, Regex **regex, Error *error);

uint32_t regex_group_count(const Regex *regex);

// Negative if there is no such group.
int regex_group_named(const Regex *regex, const char *name);

// Says what to search. `wide` may be false only if the text is all ASCII.
MUST_USE Status regex_set_text(Regex *regex, Str text, bool wide);

// Finds the first match at or after `start`, which begins a code point. `*groups` is NULL if there
// is none, and otherwise valid until the next search.
MUST_USE Status regex_find(Regex *regex, size_t start, const Context *context,
                           const GroupSpan **groups, Error *error);
