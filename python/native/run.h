// A query and its stream, shared by a Python object and by readers, which may be on any thread and
// outlive it. Nothing here needs the GIL, and what can block lets go of it.
#pragma once

#include <stdatomic.h>
#include <sys/types.h>

#include "esqlake/esqlake.h"

typedef struct {
    atomic_int references;
    pid_t process; // the query's threads do not exist in the child of a fork
    EsqlakeQuery *query;
    bool is_interruptible;
    struct ArrowArrayStream stream; // once started
    atomic_bool is_claimed;         // its rows have a reader
    atomic_bool has_ended;

    // The failure of the reader that this is the spare run of.
    EsqlakeStatus failure;
    EsqlakeError error;
} Run;

// Takes the query, even if it returns NULL.
Run *run_create(EsqlakeQuery *query);
Run *run_retain(Run *run);
void run_release(Run *run);

bool run_is_inherited(const Run *run);

// Returns the ticket for interrupt_unwatch.
int run_watch(const Run *run);

// As esqlake_query_stream.
EsqlakeStatus run_start(Run *run, EsqlakeError *error);

// For whoever claimed it: stops the query and frees its rows. The schema stays.
void run_stop(Run *run);
