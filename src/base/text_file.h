// Reads a small local file whole: settings, a secret or a query.
#pragma once

#include "base/arena.h"

enum { MAX_SETTINGS_BYTES = 1 << 20 };

// A NULL path is standard input. The text lacks its byte order mark, and the caller passes it to
// free(), also after a failure. A message has only the reason, since the path may be a secret.
MUST_USE Status text_file_read(const char *path, size_t most_bytes, char **text, Error *error);

// The same for a file of at most MAX_SETTINGS_BYTES, without the white space at its ends. The text
// lives in the arena, and a NUL follows it.
MUST_USE Status text_file_read_trimmed(const char *path, Arena *arena, Str *text, Error *error);
