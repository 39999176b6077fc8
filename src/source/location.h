// The parts of a path or URL.
#pragma once

#include "base/arena.h"

// What stands before "://"; empty for a plain path.
Str location_scheme(Str location);

// The last segment, and what precedes its slash.
Str location_name(Str location);
Str location_folder(Str location);

// An empty folder is the working one. NULL when memory runs out.
MUST_USE char *location_join(Str folder, Str name, Arena *arena);

// Without the user, password and query of a web address, which may be secrets. NULL when memory
// runs out.
MUST_USE const char *location_shown(const char *location, Arena *arena);
