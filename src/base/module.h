// Where the shared objects that load on demand are.
#pragma once

#include "base/arena.h"

// The folder `plugins` beside the program or library that holds this code; in a plugin, its own.
MUST_USE Status module_folder(Arena *arena, const char **folder, Error *error);

// The address of a symbol of NAME.so in that folder, which stays loaded.
MUST_USE Status module_load(const char *name, const char *symbol, Arena *arena, void **address,
                            Error *error);
