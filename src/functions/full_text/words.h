// Cuts text into words by Unicode's rules for word boundaries (UAX #29), as Elasticsearch's
// standard tokenizer does: "can't", "3.14", "a_b" and "example.com" are one word each, "e-mail" is
// two, and each ideograph or emoji is its own.
#pragma once

#include "base/search.h"

// Finds the first word at or after `*offset`, and moves past it. False if there is none.
bool words_next(Str text, size_t *offset, Str *word);

// Finds the next word that equals the needle, which must be one word, and moves past it. It reads
// only the stretches where the needle occurs.
bool words_find(Str text, size_t *offset, const Needle *word);
