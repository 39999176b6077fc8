// The queries that Flight clients have under way. Only a query's first rows make its schema final,
// so GetFlightInfo starts it, and parks it for the DoGet that follows.
#pragma once

#include "server/flight/request.h"
#include "server/job.h"
#include "sql.pb-c.h"

enum { RUN_ID_BYTES = 16 };

typedef struct Run {
    Job *job;
    struct ArrowArrayStream stream; // both are released with the run, if they are set
    struct ArrowSchema schema;
    char id[RUN_ID_BYTES]; // random

    // The rest is private.
    GrpcCall *call; // NULL while it is parked
    uint64_t parked_at;
    bool lingers; // it was interrupted before the last patrol
    TAILQ_ENTRY(Run) link;
} Run;

MUST_USE Runs *runs_create(Server *server);
void runs_destroy(Runs *runs);

// Drops parked runs that have waited too long, and wakes the calls of interrupted ones.
void runs_patrol(Runs *runs);

// Creates the statement's job, which is cancelled if the call fails. Whatever the outcome,
// run_end() or run_park() follows.
Fault run_create(Request *request, const Sql__Statement *statement, Run **run);

// The same, and waits for the job's turn.
Fault run_begin(Request *request, const Sql__Statement *statement, Run **run);

// Frees the run, which may be NULL, and returns the outcome as job_finish() does.
Fault run_end(Request *request, Run *run, Fault outcome);

void run_park(Request *request, Run *run);

// Takes over a parked run; `*run` is NULL if there is none. Fails if it was cancelled.
Fault run_claim(Request *request, Str id, Run **run);

void runs_cancel(Runs *runs, Str id);
