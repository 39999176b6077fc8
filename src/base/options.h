// Key-value settings: a source's WITH map, a dataset's settings, pragmas. Values are text; nested
// maps are flattened to dotted keys and lists are joined with commas.
#pragma once

#include "base/arena.h"

typedef struct {
    const char *key;
    const char *value;
} Option;

typedef LIST(Option) Options;

// The last value given for the key, or NULL.
const char *options_get(const Options *options, const char *key);

// Each of these leaves `*value` alone when the key is absent, and fails on a malformed value.
MUST_USE Status options_bool(const Options *options, const char *key, bool *value, Error *error);
MUST_USE Status options_integer(const Options *options, const char *key, int64_t least,
                                int64_t most, int64_t *value, Error *error);
// A byte count such as 4096, 64kb or 1.5GB.
MUST_USE Status options_size(const Options *options, const char *key, size_t *value, Error *error);
// The position of the value among the NULL-terminated choices.
MUST_USE Status options_choice(const Options *options, const char *key, const char *const *choices,
                               int *value, Error *error);

// Fails, with a suggestion, on a key that is in none of the NULL-terminated lists. A list may be
// NULL.
MUST_USE Status options_check_known(const Options *options, const char *const *const *lists,
                                    size_t list_count, Error *error);
