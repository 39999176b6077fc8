// A deterministic automaton for a term, built as the input asks for it. A state is what is left of
// the term after some characters: its Brzozowski derivative. Past a few megabytes the states are
// forgotten and built anew, so no pattern needs exponential memory. One thread at a time.
#pragma once

#include "base/context.h"
#include "functions/patterns/term.h"

typedef struct Automaton Automaton;

// It lives as long as `arena`. `terms` holds `root` and no longer changes.
MUST_USE Status automaton_create(const TermStore *terms, const Term *root, Context *context,
                                 Arena *arena, Automaton **automaton);

// Sets `matches[i]`, for each i among `indices`, to whether `texts[i]` matches as a whole.
MUST_USE Status automaton_match(Automaton *automaton, const Str *texts, const uint32_t *indices,
                                uint32_t count, uint8_t *matches, Error *error);
