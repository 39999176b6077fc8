// The parts of a path or URL.
#pragma once

#include "base/arena.h"

// What stands before "://"; empty for a plain path.
Str location_scheme(Str location);

// Whether it is a plain path or a file URL; if so, gives the path.
bool location_is_local(Str location, Str *path);

// Without the query and fragment of a web address. Any other location is whole.
Str location_without_query(Str location);

// Whether a comma after it would belong to the login or the query of a web address.
bool location_ends_outside_path(Str location);

// The last segment, and what precedes its slash.
Str location_name(Str location);
Str location_folder(Str location);

// The folder that a location starts in: the home folder, whose "~/" this takes off; `base`, for a
// relative path; or none.
Str location_take_base(Str *location, Str base);

// An empty folder is the working one. NULL when memory runs out.
MUST_USE char *location_join(Str folder, Str name, Arena *arena);

// File names are any bytes, but keywords are UTF-8: spells the other bytes as %XX. A text that ends
// with a NUL still does.
MUST_USE Status location_make_utf8(Str *text, Arena *arena);

// UTF-8, and without the user, password and query of a web address, which may be secrets. NULL when
// memory runs out.
MUST_USE const char *location_shown(const char *location, Arena *arena);
