// OAuth 2 access tokens for Google Cloud Storage.
#pragma once

#include "common/http/client.h"
#include "common/http/credentials.h"

typedef struct {
    HttpClient *client;
    const Options *options;
} TokenSource;

// A CredentialSource. The credential has no token where requests are to be anonymous.
MUST_USE Status token_resolve(void *state, Arena *arena, Credential *credential, Error *error);
