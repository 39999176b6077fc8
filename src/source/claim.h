// Lets a table plugin claim a location that would otherwise be read as plain files. It costs those
// no request: a marker folder is noticed while they are listed.
#pragma once

#include "source/resolver.h"

typedef struct {
    Registry *registry;
    Store *store;
    const char *location;
    const char *format; // the option, or NULL
    Arena *arena;
    Error *error;
    const SourceFactory *factory; // the claimant, once there is one
} Claim;

// These return STATUS_ENOUGH when the location is claimed.
MUST_USE Status claim_by_name(Claim *claim);
MUST_USE Status claim_by_marker(Claim *claim, Str folder_met);

// For a location that is itself a marker folder. It becomes that of the table.
MUST_USE Status claim_as_marker(Claim *claim);
