// The state of an interactive session, and what it asks of the engine.
#pragma once

#include "base/buffer.h"
#include "common/request.h"

typedef struct {
    EsqlakeEngine *engine;
    Request request;
    Budget *budget;
    Buffer pending;    // the lines of a query that has not ended yet
    Buffer last_query; // the last that succeeded, without its semicolon
    bool has_ended;
} Session;

// Appends a query; one that starts with a pipe goes on from the last. A NUL follows it.
MUST_USE Status session_spell_out(const Session *session, Str query, Buffer *text);

// Prints the result or the error, and the time.
MUST_USE Status session_run(Session *session, Str query);

// The columns of a query, which is planned and not run. Ctrl-C cancels it.
EsqlakeStatus session_describe(const Session *session, Str query, struct ArrowSchema *schema,
                               EsqlakeError *error);
