// Which fragment runs where and when, and what follows when one fails. It starts no thread and
// takes no lock: the caller serializes all calls.
#pragma once

#include "dist/attempt.h"
#include "dist/strategy.h"

enum { MOST_TRIES = 3 };

typedef enum {
    JOB_WAITING,
    JOB_RUNNING,
    JOB_DONE,
    JOB_FAILED,
    JOB_LOST, // no node is left to try
} JobState;

// A shipment, or the merge of a partition.
typedef struct {
    JobState state;
    size_t node;
    int64_t size;
    Reply *reply; // once done
    size_t tried[MOST_TRIES];
    unsigned tries;
    unsigned unanswered; // tries that a managed cluster never started; they do not count
    Status status;       // once failed or lost
    Error *error;        // counted memory
} Job;

typedef struct {
    bool is_lost;
    size_t first_job; // that may be waiting for it
    int64_t load;     // of its jobs that have not ended
} NodeState;

typedef struct {
    Context *context;
    bool is_managed;
    NodeState *nodes;
    size_t node_count;
    Job *jobs; // the shipments, then the merges
    size_t job_count;
    size_t shipment_count;
    size_t unsettled_shipments; // merges wait until there are none
} Schedule;

MUST_USE Status schedule_init(Schedule *schedule, Context *context, const ShipmentList *shipments,
                              size_t node_count, size_t most_merges, Arena *arena);
void schedule_destroy(Schedule *schedule);

void schedule_add_merges(Schedule *schedule, size_t count);

// The node's earliest job that could start; the number of jobs if there is none.
size_t schedule_next(Schedule *schedule, size_t node);

// Takes the attempt's reply if it keeps it.
MUST_USE Status schedule_settle(Schedule *schedule, size_t job, Outcome outcome, Attempt *attempt);

// Runs a shipment that was done again, because the cluster has lost a parcel of it.
MUST_USE Status schedule_repeat(Schedule *schedule, size_t job, const Attempt *attempt);
