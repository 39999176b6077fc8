// The body of POST /_query and of POST /_query/async.
#pragma once

#include "server/http/presentation.h"
#include "server/job.h"

typedef struct {
    Job *job; // configured, and yet to be admitted
    Presentation presentation;

    uint64_t wait_nanos;
    uint64_t keep_nanos;
    bool keeps_on_completion;
} Submission;

// Frees the request's body. On failure there is no job.
Fault submission_read(Request *request, bool is_async, Submission *submission);

// Leaves `*nanos` alone if `text` is NULL.
Fault read_time_value(const char *name, const char *text, uint64_t *nanos, EsqlakeError *error);
