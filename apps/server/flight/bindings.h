// The latest values of each prepared statement, for clients that ignore the handle which DoPut
// returns, as JDBC drivers before version 18 do. When there are too many the oldest are forgotten,
// and such a client is told that a parameter is missing.
#pragma once

#include "server/flight/request.h"

enum { PREPARED_ID_BYTES = 16 };

MUST_USE Bindings *bindings_create(void);
void bindings_destroy(Bindings *bindings);

// `handle` holds the statement with its values. Even on failure the earlier one is gone.
MUST_USE Status bindings_keep(Bindings *bindings, Str id, Str handle);

// Copies the handle over `*handle`, if one is kept.
MUST_USE Status bindings_recall(Bindings *bindings, Str id, Arena *arena, Str *handle);

void bindings_forget(Bindings *bindings, Str id);
