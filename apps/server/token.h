// The secret that clients must present.
#pragma once

#include "server/server.h"

enum { LEAST_TOKEN_BYTES = 8, MOST_TOKEN_BYTES = 1024 };

// Checks the value of an Authorization header, which is NULL if there was none: `Bearer TOKEN`,
// `ApiKey TOKEN`, or `Basic` or `ApiKey` with the base64 of `ANYONE:TOKEN`.
Fault token_check(Server *server, const char *header, EsqlakeError *error);
