// Finds the files that a path, folder or glob stands for. The folders of one depth are listed in
// parallel, each once, however many `**` the glob has.
#pragma once

#include "esqlake/plugin.h"

typedef struct {
    Context *context;
    Store *store;
    const char *exclusions; // a comma list of name patterns; NULL for the usual ones

    // Decides, on the calling thread, whether a folder is worth listing. May be NULL.
    Status (*admit)(void *judge, const char *folder, bool *admitted);
    void *judge;
} Listing;

// Appends the matches in the order of their names; there may be none. `base` is a literal folder
// in which the pattern starts, or empty. A folder stands for all the files below it.
MUST_USE Status listing_find(const Listing *listing, Str base, Str pattern, Arena *arena,
                             ObjectList *files, Error *error);

// Whether a file at `path` is among those of a pattern without braces, leaving exclusions aside.
// Both start in the same folder.
MUST_USE Status listing_matches(Str pattern, Str path, Budget *budget, bool *matches, Error *error);
