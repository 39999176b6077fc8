// Where the work on one scan is to be done.
#pragma once

#include "dist/dispatch.h"

typedef struct {
    // The caller sets these.
    const PlanRequest *request;
    const Branch *branch;
    uint32_t branch_number;
    DispatchPlan *dispatch; // with its context, setup and pragmas
    Arena *arena;
    Error *error;

    const char *why_at_home; // or NULL; then the dispatch plan lacks only its codec, and:
    Strategy strategy;
    LogicalPlan remote; // what the nodes run, a merge included
    size_t last;        // the position of its root in the branch
    bool rests_on_guess;
} Placement;

MUST_USE Status placement_decide(Placement *placement, Session *session);
