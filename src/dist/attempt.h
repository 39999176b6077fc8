// One try at one fragment on one node.
#pragma once

#include "dist/reply.h"
#include "esqlake/cluster.h"

typedef enum {
    OUTCOME_DONE,
    OUTCOME_FAILED,     // as the query would anywhere
    OUTCOME_REFUSED,    // by this node, where another may succeed
    OUTCOME_BROKEN_OFF, // the node died, fell silent or sent nonsense
    OUTCOME_UNANSWERED, // likewise, before its first word
    OUTCOME_FATAL,      // the coordinator itself has failed
} Outcome;

typedef struct {
    EsqlakeCall call;
    const EsqlakeCluster *cluster;
    const atomic_bool *is_stopped;
    uint64_t timeout_millis; // of silence; before the first word, this many times as long:
    uint64_t first_patience;
    Reply *reply;

    Status status; // with `error`, why it is not done
    Error error;

    uint64_t last_heard; // by monotonic_nanos()
    bool has_answered;
    bool has_stalled;
} Attempt;

// The caller sets the first group of fields, and those of the call that are no functions.
Outcome attempt_run(Attempt *attempt);
