// What the queries of one engine share. It is read-only once open.
#pragma once

#include "api/cluster.h"

struct EsqlakeEngine {
    atomic_size_t references; // the user's, and one for each query
    Budget *budget;
    Budget *queries_budget; // of all that run
    const Access *access;   // or NULL
    Arena arena;
    Registry *registry;
    Catalog *catalog; // or NULL
    ClusterSetup cluster;
    Options pragmas;
    unsigned threads;
    size_t memory_limit;
    bool profile;
};

MUST_USE Status pragmas_check(const Options *pragmas, bool are_from_client, Error *error);

// Copies "key=value" strings.
MUST_USE Status settings_parse(EsqlakeSettings settings, Arena *arena, Options *options,
                               Error *error);
