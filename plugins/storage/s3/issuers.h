// The programs and services that issue temporary AWS credentials.
#pragma once

#include "common/http/client.h"
#include "common/http/credentials.h"

typedef struct {
    HttpClient *client;
    const char *region;
} Issuing;

typedef struct {
    const char *arn;
    const char *session_name; // these may be NULL
    const char *external_id;
    const char *token_file;
} Role;

MUST_USE Status issue_from_process(const Issuing *issuing, const char *command, Arena *arena,
                                   Credential *credential, Error *error);

// Proves the right to it with the role's token file, or else with the credential that it replaces.
MUST_USE Status issue_from_role(const Issuing *issuing, Role role, Arena *arena,
                                Credential *credential, Error *error);

// Both leave the credential alone where this is no such machine.
MUST_USE Status issue_from_container(const Issuing *issuing, Arena *arena, Credential *credential,
                                     Error *error);
MUST_USE Status issue_from_instance(const Issuing *issuing, Arena *arena, Credential *credential,
                                    Error *error);

// amazonaws.com, or its like in the region's partition.
const char *aws_domain(const char *region);
