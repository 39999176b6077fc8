// Finds an Azure storage account's address and secret.
#pragma once

#include "common/http/service.h"

typedef struct {
    const char *name; // or NULL, where the endpoint is given and there is no key
    const char *endpoint;
    Str key;         // decoded; or empty
    const char *sas; // a query; or NULL
} Account;

MUST_USE Status account_find(const char *location, const Options *options, Arena *arena,
                             Account *account, Error *error);
