// What the file source shares with table plugins: connections, formats, and its way of showing one
// file under another schema.
#pragma once

#include "source/resolver.h"

// The host, and every store that it connects to, is closed with the arena. `access` may be NULL.
MUST_USE Status host_create(Context *context, Registry *registry, const Access *access,
                            Arena *arena, Host **host);
