// A fragment: a part of a plan, and the splits to run it on.
//
// The plan travels in the one form that a node can check in full, as the statement that it was made
// from, with all that planning depends on: the parameters, the settings, the time, and the schema
// of each source. The node plans it again, pushes filters and limits into its own scans, and makes
// sure by a fingerprint that it has come to the coordinator's plan.
#pragma once

#include "dist/cut.h"
#include "plan/planner.h"
#include "source/share.h"

enum { MAX_FRAGMENT_BYTES = 15 << 20, MAX_PARTITIONS = 256 };

typedef enum {
    FRAGMENT_ROWS,
    FRAGMENT_STATES, // its last node is a STATS, of which it runs the partial phase
    FRAGMENT_MERGE,  // it starts at that STATS, on the states of some of the groups
} FragmentKind;

typedef struct {
    Span place;
    Outline outline;
    bool is_read;
    Share share;
} FragmentSource;

typedef struct {
    Str text;
    LIST(QueryParameter) parameters;
    Options settings;
    const char *disabled_rules;
    int64_t now;
    LIST(FragmentSource) sources;

    FragmentKind kind;
    uint32_t branch;
    uint32_t last; // of the branch's nodes
    Positions outputs;
    uint64_t fingerprint;

    uint32_t partitions; // that states are divided into, by their keys
    uint32_t number;     // among the fragments of its exchange
    uint32_t heartbeat_millis;
} Fragment;

// Fills in the first group of fields, without secrets. No source is read yet.
MUST_USE Status fragment_start(const PlanRequest *request, Arena *arena, Fragment *fragment);

MUST_USE Status fragment_encode(const Fragment *fragment, Buffer *bytes, Error *error);
MUST_USE Status fragment_decode(Str bytes, Arena *arena, Fragment *fragment, Error *error);

// Plans it on a source for each of its own. It fails unless that gives the coordinator's plan.
MUST_USE Status fragment_plan(const Fragment *fragment, Source *const *sources, Context *context,
                              Arena *arena, LogicalPlan *plan, Error *error);
