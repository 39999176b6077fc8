#include "server/job.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "server/listener.h"

struct Admission {
    pthread_mutex_t lock;
    TAILQ_HEAD(, Job) jobs; // all that have not finished, oldest first
    atomic_bool closed;
};

static void set_state(Job *job, int state) {
    Metrics *metrics = &job->server->metrics;
    metrics->queued += (state == JOB_QUEUED) - (job->state == JOB_QUEUED);
    metrics->running += (state == JOB_RUNNING) - (job->state == JOB_RUNNING);
    metrics->stalled += (state == JOB_STALLED) - (job->state == JOB_STALLED);
    job->state = state;
}

static void interrupt(Job *job, Fault reason) {
    if (!job->interruption) {
        job->interruption = reason;
        esqlake_query_cancel(job->query);
        pthread_cond_signal(&job->turn);
    }
}

static Fault explain_interruption(const Job *job, EsqlakeError *error) {
    switch (atomic_load(&job->interruption)) {
    case FAULT_TIMED_OUT:
        return REFUSE(error, FAULT_TIMED_OUT,
                      "the query took longer than the server's --query-timeout of %g s",
                      (double)job->server->limits.query_nanos / 1e9);
    case FAULT_SHUTTING_DOWN:
        return REFUSE(error, FAULT_SHUTTING_DOWN, "the server is shutting down");
    default:
        return REFUSE(error, FAULT_CANCELLED, "the query was cancelled");
    }
}

static Fault configure(Job *job, const char *prefix, const char *name, const char *value,
                       EsqlakeError *error) {
    char *setting;
    if (asprintf(&setting, "%s%s=%s", prefix, name, value) < 0) {
        return REFUSE_NO_MEMORY(error);
    }
    const char *const settings[] = {setting, NULL};
    Fault fault = fault_of(esqlake_query_configure(job->query, settings, error), error);
    free(setting);
    return fault;
}

Fault job_configure(Job *job, const char *name, const char *value, EsqlakeError *error) {
    return configure(job, "", name, value, error);
}

static Fault limit_rows(Job *job, EsqlakeError *error) {
    uint64_t rows = job->server->limits.rows;
    char text[24];
    (void)snprintf(text, sizeof text, "%" PRIu64, rows);
    return rows && !job->is_internal ? job_configure(job, "max_rows", text, error) : FAULT_NONE;
}

static Fault enlist(Job *job, EsqlakeError *error) {
    Admission *admission = job->server->admission;
    pthread_mutex_lock(&admission->lock);
    bool closed = admission->closed && !job->is_internal;
    if (!closed) {
        TAILQ_INSERT_TAIL(&admission->jobs, job, link);
        job->state = JOB_CREATED;
    }
    pthread_mutex_unlock(&admission->lock);
    return closed ? REFUSE(error, FAULT_SHUTTING_DOWN, "the server is shutting down") : FAULT_NONE;
}

static Fault create(Job draft, EsqlakeEngine *engine, const char *text, Job **created,
                    EsqlakeError *error) {
    *created = NULL;
    Job *job = malloc(sizeof *job);
    if (!job) {
        return REFUSE_NO_MEMORY(error);
    }
    *job = draft;
    job->arrival = monotonic_nanos();
    job->state = JOB_FINISHED;
    job->turn = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    Fault fault = fault_of(esqlake_query_create(engine, text, &job->query, error), error);
    fault = fault ? fault : limit_rows(job, error);
    fault = fault ? fault : enlist(job, error);
    if (fault) {
        job_free(job);
    } else {
        *created = job;
    }
    return fault;
}

Fault job_create(Server *server, Protocol protocol, const char *text, int socket, Job **job,
                 EsqlakeError *error) {
    return create((Job){.server = server, .protocol = protocol, .socket = socket}, server->engine,
                  text, job, error);
}

Fault job_create_internal(Server *server, EsqlakeEngine *engine, const char *text, int socket,
                          Job **job, EsqlakeError *error) {
    return create((Job){.server = server, .is_internal = true, .socket = socket}, engine, text, job,
                  error);
}

Fault job_set_pragma(Job *job, const char *name, const char *value, EsqlakeError *error) {
    if (strchr(name, '=')) {
        return REFUSE(error, FAULT_BAD_REQUEST, "a client cannot set the pragma [%s]", name);
    }
    // Clients take a denial for a fault in their credentials.
    Fault fault = configure(job, "pragma.", name, value, error);
    return fault == FAULT_DENIED ? FAULT_BAD_REQUEST : fault;
}

Fault job_admit(Job *job, EsqlakeError *error) {
    Server *server = job->server;
    pthread_mutex_lock(&server->admission->lock);
    if (server->metrics.running < server->limits.running) {
        set_state(job, JOB_RUNNING);
    } else if (server->metrics.queued < server->limits.queued) {
        set_state(job, JOB_QUEUED);
    }
    while (job->state == JOB_QUEUED && !job->interruption) {
        pthread_cond_wait(&job->turn, &server->admission->lock);
    }
    bool refused = job->state == JOB_CREATED;
    pthread_mutex_unlock(&server->admission->lock);
    if (refused) {
        return REFUSE(error, FAULT_BUSY, "the server is busy: %u queries run and %u wait",
                      server->limits.running, server->limits.queued);
    }
    return job->interruption ? explain_interruption(job, error) : FAULT_NONE;
}

static void hand_on_turn(Server *server) {
    if (server->metrics.running >= server->limits.running) {
        return;
    }
    Job *next;
    TAILQ_FOREACH(next, &server->admission->jobs, link) {
        if (next->state == JOB_QUEUED) {
            set_state(next, JOB_RUNNING);
            pthread_cond_signal(&next->turn);
            return;
        }
    }
}

// Returns whether it had yet to finish.
static bool discharge(Job *job) {
    Admission *admission = job->server->admission;
    pthread_mutex_lock(&admission->lock);
    int state = job->state;
    if (state != JOB_FINISHED) {
        TAILQ_REMOVE(&admission->jobs, job, link);
        set_state(job, JOB_FINISHED);
    }
    if (state == JOB_RUNNING) {
        hand_on_turn(job->server);
    }
    pthread_mutex_unlock(&admission->lock);
    return state != JOB_FINISHED;
}

Fault job_finish(Job *job, Fault outcome, EsqlakeError *error) {
    if (!discharge(job)) {
        return outcome;
    }
    if (outcome && job->interruption) {
        outcome = explain_interruption(job, error);
    }
    job->nanos = monotonic_nanos() - job->arrival;
    if (!job->is_internal) {
        metrics_count_query(&job->server->metrics, job->protocol, outcome, job->nanos,
                            esqlake_query_progress(job->query));
    }
    return outcome;
}

void job_cancel(Job *job) {
    pthread_mutex_lock(&job->server->admission->lock);
    interrupt(job, FAULT_CANCELLED);
    pthread_mutex_unlock(&job->server->admission->lock);
}

void job_free(Job *job) {
    if (job) {
        EsqlakeError ignored;
        job_finish(job, FAULT_CANCELLED, &ignored);
        esqlake_query_free(job->query);
        pthread_cond_destroy(&job->turn);
        free(job);
    }
}

Fault job_end(Job *job, Fault outcome, EsqlakeError *error) {
    outcome = job_finish(job, outcome, error);
    job_free(job);
    return outcome;
}

Admission *admission_create(void) {
    Admission *admission = calloc(1, sizeof *admission);
    if (admission) {
        pthread_mutex_init(&admission->lock, NULL);
        TAILQ_INIT(&admission->jobs);
    }
    return admission;
}

void admission_destroy(Admission *admission) {
    if (admission) {
        pthread_mutex_destroy(&admission->lock);
        free(admission);
    }
}

// A job stalls once it has spent about a second waiting for its reader, with little else between.
// It goes on at the reader's pace, and counts as running again if that picks up.
static void watch_reader(Job *job) {
    enum { STALLING_SCORE = 20, WORKING_WEIGHT = 3, STALLED_PER_TURN = 8 };
    Server *server = job->server;
    job->waiting_score = job->awaits_reader ? MIN(job->waiting_score + 1, STALLING_SCORE)
                                            : MAX(job->waiting_score - WORKING_WEIGHT, 0);
    // Stalled jobs keep their memory, so their number has a limit too.
    bool has_room = server->metrics.stalled < (uint64_t)server->limits.running * STALLED_PER_TURN;
    if (job->state == JOB_RUNNING && job->waiting_score == STALLING_SCORE && has_room) {
        set_state(job, JOB_STALLED);
        hand_on_turn(server);
    } else if (job->state == JOB_STALLED && job->waiting_score == 0) {
        set_state(job, JOB_RUNNING);
    }
}

bool admission_patrol(Server *server) {
    Admission *admission = server->admission;
    pthread_mutex_lock(&admission->lock);
    uint64_t now = monotonic_nanos();
    Job *job;
    TAILQ_FOREACH(job, &admission->jobs, link) {
        watch_reader(job);
        if (now - job->arrival > server->limits.query_nanos) {
            interrupt(job, FAULT_TIMED_OUT);
        } else if (socket_was_left(job->socket)) {
            interrupt(job, FAULT_CANCELLED);
        }
    }
    bool any = !TAILQ_EMPTY(&admission->jobs);
    pthread_mutex_unlock(&admission->lock);
    return any;
}

void admission_close(Admission *admission) {
    admission->closed = true;
}

bool admission_is_closed(const Admission *admission) {
    return admission->closed;
}

void admission_interrupt_all(Admission *admission) {
    pthread_mutex_lock(&admission->lock);
    Job *job;
    TAILQ_FOREACH(job, &admission->jobs, link) {
        interrupt(job, FAULT_SHUTTING_DOWN);
    }
    pthread_mutex_unlock(&admission->lock);
}
