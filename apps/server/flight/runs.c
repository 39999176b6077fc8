#include "server/flight/runs.h"

#include <stdlib.h>
#include <sys/random.h>

#include "base/parallel.h"

// A parked run keeps its turn, so it gives way early to queries that wait for one.
static const uint64_t parking_nanos = 30000000000, crowded_parking_nanos = 1000000000;

enum { CANCELLATIONS_KEPT = 1024 };

struct Runs {
    Server *server;
    pthread_mutex_t lock; // taken before a call's or the admission's
    TAILQ_HEAD(, Run) all;
    char cancelled[CANCELLATIONS_KEPT][RUN_ID_BYTES];
    size_t cancellations;
};

Runs *runs_create(Server *server) {
    Runs *runs = calloc(1, sizeof *runs);
    if (runs) {
        runs->server = server;
        pthread_mutex_init(&runs->lock, NULL);
        TAILQ_INIT(&runs->all);
    }
    return runs;
}

static Fault free_run(Run *run, Fault outcome, EsqlakeError *error) {
    if (run->schema.release) {
        run->schema.release(&run->schema);
    }
    if (run->stream.release) {
        run->stream.release(&run->stream);
    }
    outcome = job_end(run->job, outcome, error);
    free(run);
    return outcome;
}

static Run *take_expired(Runs *runs, uint64_t patience) {
    pthread_mutex_lock(&runs->lock);
    uint64_t now = monotonic_nanos();
    Run *run;
    TAILQ_FOREACH(run, &runs->all, link) {
        if (!run->call && (run->job->interruption || now - run->parked_at >= patience)) {
            TAILQ_REMOVE(&runs->all, run, link);
            break;
        }
    }
    pthread_mutex_unlock(&runs->lock);
    return run;
}

static void drop_parked(Runs *runs, uint64_t patience) {
    for (Run *run; (run = take_expired(runs, patience));) {
        free_run(run, FAULT_CANCELLED, &(EsqlakeError){0});
    }
}

void runs_destroy(Runs *runs) {
    if (runs) {
        drop_parked(runs, 0);
        pthread_mutex_destroy(&runs->lock);
        free(runs);
    }
}

void runs_patrol(Runs *runs) {
    Server *server = runs->server;
    bool crowded = server->metrics.queued || admission_is_closed(server->admission);
    drop_parked(runs, crowded ? crowded_parking_nanos : parking_nanos);

    // A call that has not ended by itself is waiting for its client to read.
    pthread_mutex_lock(&runs->lock);
    Run *run;
    TAILQ_FOREACH(run, &runs->all, link) {
        if (run->call && run->lingers) {
            grpc_abort_write(run->call, code_of_fault(run->job->interruption),
                             "the query was stopped while it waited for the client to read");
        }
        run->lingers = run->job->interruption;
    }
    pthread_mutex_unlock(&runs->lock);
}

// ---- A run and its call

static void cancel_job(void *job) {
    job_cancel(job);
}

static Fault bind_parameters(EsqlakeQuery *query, const Sql__Statement *statement,
                             EsqlakeError *problem) {
    EsqlakeStatus status = ESQLAKE_OK;
    for (size_t i = 0; !status && i < statement->n_parameters; i++) {
        const Sql__Statement__Parameter *parameter = statement->parameters[i];
        status = esqlake_query_bind_json(query, parameter->name,
                                         parameter->json ? parameter->json : "null", problem);
    }
    return fault_of(status, problem);
}

Fault run_create(Request *request, const Sql__Statement *statement, Run **begun) {
    EsqlakeError *problem = &request->problem;
    Str given = proto_str(statement->text);
    const char *text = arena_c_string(request->arena, given);
    *begun = NULL;
    if (!text) {
        return REFUSE_NO_MEMORY(problem);
    }
    if (strlen(text) != given.length) {
        return REFUSE(problem, FAULT_BAD_REQUEST, "the statement holds a NUL byte");
    }
    Job *job;
    TRY_FAULT(job_create(request->server, PROTOCOL_FLIGHT, text, -1, &job, problem));
    Run *run = calloc(1, sizeof *run);
    if (!run || getrandom(run->id, sizeof run->id, 0) != sizeof run->id) {
        free(run);
        job_free(job);
        return REFUSE_NO_MEMORY(problem);
    }
    if (statement->run.len == sizeof run->id) {
        memcpy(run->id, statement->run.data, sizeof run->id); // so that its ticket can cancel it
    }
    run->job = job;
    run->call = request->call;
    pthread_mutex_lock(&request->runs->lock);
    TAILQ_INSERT_TAIL(&request->runs->all, run, link);
    pthread_mutex_unlock(&request->runs->lock);
    grpc_on_failure(request->call, cancel_job, job);
    *begun = run;
    // Drivers hide what a reply says beside its rows, so a partial one would pass for whole.
    TRY_FAULT(job_set_pragma(job, "allow_partial_results", "false", problem));
    return bind_parameters(job->query, statement, problem);
}

Fault run_begin(Request *request, const Sql__Statement *statement, Run **begun) {
    TRY_FAULT(run_create(request, statement, begun));
    return job_admit((*begun)->job, &request->problem);
}

Fault run_end(Request *request, Run *run, Fault outcome) {
    if (!run) {
        return outcome;
    }
    grpc_on_failure(request->call, NULL, NULL);
    pthread_mutex_lock(&request->runs->lock);
    TAILQ_REMOVE(&request->runs->all, run, link);
    pthread_mutex_unlock(&request->runs->lock);
    return free_run(run, outcome, &request->problem);
}

void run_park(Request *request, Run *run) {
    grpc_on_failure(request->call, NULL, NULL);
    pthread_mutex_lock(&request->runs->lock);
    run->call = NULL;
    run->parked_at = monotonic_nanos();
    pthread_mutex_unlock(&request->runs->lock);
}

// ---- Runs by their ids

static Run *find_run(Runs *runs, Str id) {
    Run *run;
    TAILQ_FOREACH(run, &runs->all, link) {
        if (str_equal(id, (Str){run->id, sizeof run->id})) {
            break;
        }
    }
    return run;
}

static bool was_cancelled(const Runs *runs, Str id) {
    for (size_t i = 0; i < MIN(runs->cancellations, CANCELLATIONS_KEPT); i++) {
        if (str_equal(id, (Str){runs->cancelled[i], RUN_ID_BYTES})) {
            return true;
        }
    }
    return false;
}

Fault run_claim(Request *request, Str id, Run **claimed) {
    Runs *runs = request->runs;
    pthread_mutex_lock(&runs->lock);
    bool cancelled = was_cancelled(runs, id);
    Run *run = cancelled ? NULL : find_run(runs, id);
    *claimed = run && !run->call ? run : NULL;
    if (*claimed) {
        run->call = request->call;
        grpc_on_failure(request->call, cancel_job, run->job);
    }
    pthread_mutex_unlock(&runs->lock);
    return cancelled ? REFUSE(&request->problem, FAULT_CANCELLED, "the query was cancelled")
                     : FAULT_NONE;
}

void runs_cancel(Runs *runs, Str id) {
    pthread_mutex_lock(&runs->lock);
    memcpy(runs->cancelled[runs->cancellations++ % CANCELLATIONS_KEPT], id.data, RUN_ID_BYTES);
    Run *run = find_run(runs, id);
    if (run) {
        job_cancel(run->job);
    }
    pthread_mutex_unlock(&runs->lock);
}
