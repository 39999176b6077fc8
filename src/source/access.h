// What the queries of a restricted engine may read: the files and URLs under some prefixes.
#pragma once

#include "esqlake/plugin.h"

// Adds a prefix to what `outer`, which may be NULL, permits. A prefix ends at a slash, so /data
// does not cover /database. A path is made absolute, and its links are followed, here.
MUST_USE Status access_extend(const Access *outer, Str prefix, Arena *arena, const Access **access);

const Access *access_to_nothing(void);

// Whether the location is `root`, however that is spelled, followed by a `path` without "..".
bool access_path_below(Str root, Str location, Str *path);

// A store that refuses what the access does not permit. It lives in the arena, and needs no
// closing.
MUST_USE Status access_guard_store(const Access *access, Store *store, Arena *arena,
                                   Store **guarded);

// Fails if a client has given one of the options, unless it is among the `harmless` ones. Either
// list may be NULL.
MUST_USE Status access_check_options(const Options *given, const char *const *options,
                                     const char *const *harmless, Error *error);
