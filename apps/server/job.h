// Admission: a client's query under the server's limits. A few run at a time, and the others wait
// in order of arrival. One that mostly waits for its client to read gives up its turn meanwhile.
//
//     job_create     sets the row limit, and starts the clock
//                    then configure job->query and bind its parameters
//     job_admit      waits for its turn
//                    then run job->query, or describe it
//     job_finish     as soon as it has ended, however that was: the next may run
//     job_free
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "server/server.h"

typedef struct Job {
    EsqlakeQuery *query;

    // Why it must stop, or FAULT_NONE. A thread that waits for a client looks at this often.
    _Atomic Fault interruption;

    atomic_bool awaits_reader; // raised while the client has yet to take some of the result
    uint64_t nanos;            // from its arrival to its end, once it has finished

    // The rest is private.
    Server *server;
    Protocol protocol;
    bool is_internal;
    int socket;
    uint64_t arrival;
    enum { JOB_CREATED, JOB_QUEUED, JOB_RUNNING, JOB_STALLED, JOB_FINISHED } state;
    int waiting_score;
    pthread_cond_t turn;
    TAILQ_ENTRY(Job) link;
} Job;

// The job is cancelled if the peer of `socket` hangs up. That is -1, or stays open until the job
// has finished.
Fault job_create(Server *server, Protocol protocol, const char *text, int socket, Job **job,
                 EsqlakeError *error);

// For the server's own work, on any engine. It runs without job_admit, and is not counted.
Fault job_create_internal(Server *server, EsqlakeEngine *engine, const char *text, int socket,
                          Job **job, EsqlakeError *error);

// As esqlake_query_configure, for a name that the server chose.
Fault job_configure(Job *job, const char *name, const char *value, EsqlakeError *error);

// Sets a pragma, if it is one that clients may set.
Fault job_set_pragma(Job *job, const char *name, const char *value, EsqlakeError *error);

// Fails at once if the queue is full.
Fault job_admit(Job *job, EsqlakeError *error);

// Counts the outcome and returns it. A failure that an interruption caused becomes that.
Fault job_finish(Job *job, Fault outcome, EsqlakeError *error);

// Safe in any thread until the job is freed.
void job_cancel(Job *job);

// Finishes it as cancelled, if need be. It may be NULL.
void job_free(Job *job);

// Finishes it and frees it.
Fault job_end(Job *job, Fault outcome, EsqlakeError *error);

// ---- For the main thread

MUST_USE Admission *admission_create(void);
void admission_destroy(Admission *admission);

// Interrupts the jobs that are out of time, or whose client has left, and passes on the turns of
// those that have stalled. Returns whether any is left.
bool admission_patrol(Server *server);

// From now on job_create fails.
void admission_close(Admission *admission);
bool admission_is_closed(const Admission *admission);

void admission_interrupt_all(Admission *admission);
