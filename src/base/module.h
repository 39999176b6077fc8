// Where the shared objects that load on demand are.
#pragma once

#include "base/arena.h"

// The folder `plugins` beside the program or library that holds this code; in a plugin, its own.
MUST_USE Status module_folder(Arena *arena, const char **folder, Error *error);
