// What could follow the cursor: commands, sources, paths, columns, functions and keywords.
#pragma once

#include "base/arena.h"
#include "repl/session.h"

typedef struct {
    Str text;           // takes the place of what was typed
    const char *ending; // follows it, once it is the only one
} Candidate;

typedef struct {
    Str typed;                  // the end of the line
    LIST(Candidate) candidates; // in order, each once
    size_t hidden; // leading bytes of each, such as a folder, that a list need not show
} Completion;

// `line` is the current one, up to the cursor. What cannot be read or planned gives no candidates.
MUST_USE Status completion_find(const Session *session, Str line, Arena *arena,
                                Completion *completion);
