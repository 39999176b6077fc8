// Carries a result from the engine, which pushes bytes, to the HTTP library, which pulls them. The
// first bytes are held. Past those, the engine waits while its own buffer is read, so a slow reader
// costs no more memory than a fast one.
#pragma once

#include "server/http/presentation.h"
#include "server/job.h"

typedef struct {
    // Set by the owner, with all else zero.
    Job *job;
    Presentation presentation;
    Buffer held;
    size_t most_held;
    bool may_stream; // else a result that cannot be held fails

    // Set once the query has ended.
    Fault fault;
    EsqlakeError error;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool started;
    bool streams;
    bool overflowed;
    bool ended;
    size_t held_read;
    Str offered;
} Relay;

// Runs the job and finishes it. Returns once it has ended with all of its result held, or has more
// than can be held, in which case `*streams` is true.
Fault relay_start(Relay *relay, bool *streams, EsqlakeError *error);

// Waits for more bytes, and copies some. Returns 0 once the query has ended and all are read.
size_t relay_read(Relay *relay, char *bytes, size_t capacity);

// After the end: more to read.
MUST_USE Status relay_append(Relay *relay, Str bytes);

// Cancels the job, waits for it and frees it.
void relay_close(Relay *relay);
