// Finds AWS credentials in the order of the AWS tools.
#pragma once

#include "issuers.h"

typedef struct {
    Issuing issuing;
    const Options *options;
    const char *profile_name;
    Options profile;
} Chain;

// Reads the profile, which also has the region and the endpoint. The caller sets `issuing`.
MUST_USE Status chain_init(Chain *chain, const Options *options, Arena *arena, Error *error);

// A CredentialSource. The credential has no key where requests are to be anonymous.
MUST_USE Status chain_resolve(void *state, Arena *arena, Credential *credential, Error *error);
