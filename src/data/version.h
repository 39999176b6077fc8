// Versions, encoded so that their bytes sort by Semantic Versioning's precedence. Any text is a
// version: those that break the rules sort last, as text.
#pragma once

#include "base/arena.h"

MUST_USE Status version_encode(Str text, Arena *arena, Str *version);

// Writes the original text, which is never longer than the encoding, and returns its length.
size_t version_decode(Str version, char *text);
