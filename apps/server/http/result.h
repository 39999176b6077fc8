// Answers a request with a query's result. A small one is held until the query has ended, so that
// its status and warnings are true. A large one streams, and ends properly only if the query did.
#pragma once

#include <jansson.h>

#include "server/http/presentation.h"
#include "server/http/reply.h"
#include "server/job.h"

typedef struct {
    Job *job; // ready to run
    Presentation presentation;

    // For a job that replays a stored result: the original query's report, and how to let go of
    // the stored result.
    json_t *report;
    void (*release)(void *stored);
    void *stored;
} ResultSource;

// Takes over all that the source has, even on failure.
Fault result_send(Request *request, ResultSource source);

// Adds the headers that repeat a report's `id` and `is_running`, if it has those.
Response *response_with_async_headers(Response *response, const json_t *report);

// POST /_query
Fault handle_query(Request *request);
