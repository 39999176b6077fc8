// A query, from its creation to the reports on its one run.
#pragma once

#include "api/engine.h"
#include "plan/planner.h"

struct EsqlakeQuery {
    atomic_size_t references; // the user's, and a stream's
    EsqlakeEngine *engine;
    Context context;
    Arena arena;
    LIST(QueryParameter) parameters;
    Options settings;            // from esqlake_query_configure()
    const ClusterSetup *cluster; // in place of the engine's; or NULL
    bool wants_profile;

    // The engine raises the context's flag itself when a thread fails, and it is lowered again for
    // a second plan. This one is the user's alone.
    atomic_bool cancelled;

    bool has_run;
    atomic_bool reads_pipe;
    uint64_t started; // by monotonic_nanos()
    const char *profile;
};

// Fails if the query has run before.
MUST_USE Status query_start(EsqlakeQuery *query, Error *error);
