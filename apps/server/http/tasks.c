#include "server/http/tasks.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/parallel.h"
#include "common/destination.h"
#include "server/http/report.h"
#include "server/listener.h"
#include "server/threads.h"

enum { MOST_TASKS = 1000 };

struct AsyncTasks {
    Server *server;
    EsqlakeEngine *replayer; // unlike the server's engine, it may read the stored results
    pthread_mutex_t lock;
    pthread_cond_t changed;
    TAILQ_HEAD(, AsyncTask) all; // until they are freed
    size_t count;
};

struct AsyncTask {
    AsyncTasks *tasks;
    char id[ID_LENGTH + 1];
    bool columnar;
    pthread_t thread;

    // Under the lock. A task is freed once it is deleted, has ended and has no references.
    TAILQ_ENTRY(AsyncTask) link;
    Job *job; // NULL once it has ended
    size_t references;
    uint64_t expiry;
    bool deleted;
    bool joined;
    atomic_bool stopped;

    // Its thread's, until it has ended.
    Destination spool;
    size_t bytes;
    bool overflowed;
    Fault fault;
    EsqlakeError error;
    json_t *report;
};

// ---- Running

static int store_bytes(void *state, const void *bytes, size_t size) {
    AsyncTask *task = state;
    Server *server = task->tasks->server;
    task->bytes += size;
    uint64_t stored = atomic_fetch_add(&server->metrics.async_bytes, size) + size;
    task->overflowed = stored > server->limits.async_bytes;
    return task->overflowed ? ENOSPC : destination_write(&task->spool, bytes, size);
}

static void discard_result(AsyncTask *task) {
    if (task->spool.descriptor >= 0) {
        close(task->spool.descriptor);
    }
    task->spool.descriptor = -1;
    task->tasks->server->metrics.async_bytes -= task->bytes;
    task->bytes = 0;
}

static Fault store_result(AsyncTask *task, Job *job, EsqlakeError *error) {
    TRY_FAULT(job_admit(job, error));
    task->spool.descriptor = memfd_create("result", MFD_CLOEXEC);
    if (task->spool.descriptor < 0) {
        return REFUSE(error, FAULT_IO, "cannot store the result: %s", strerror(errno));
    }
    EsqlakeOutput output = {.format = "arrow", .write = store_bytes, .user = task};
    Fault fault = fault_of(esqlake_query_write(job->query, &output, error), error);
    if (task->overflowed) {
        return REFUSE(error, FAULT_RESULT_TOO_LARGE,
                      "the result does not fit in the server's --async-memory: delete other "
                      "results, or use POST /_query, which streams");
    }
    return fault;
}

// A cancelled query stops between batches, so the stream lacks only its end.
static Fault keep_rows_so_far(AsyncTask *task) {
    static const char end_of_stream[8] = "\xff\xff\xff\xff";
    if (task->bytes && destination_write(&task->spool, end_of_stream, sizeof end_of_stream)) {
        return REFUSE_NO_MEMORY(&task->error);
    }
    return json_object_set_new(task->report, "is_partial", json_true())
               ? REFUSE_NO_MEMORY(&task->error)
               : FAULT_NONE;
}

static void *run(void *state) {
    AsyncTask *task = state;
    Job *job = task->job;
    Fault stored = store_result(task, job, &task->error);
    task->fault = job_finish(job, stored, &task->error);
    task->report = report_of(job);
    if (stored == FAULT_CANCELLED && task->fault == FAULT_CANCELLED && task->stopped) {
        task->fault = keep_rows_so_far(task);
    }
    if (task->fault) {
        discard_result(task);
    }
    AsyncTasks *tasks = task->tasks;
    pthread_mutex_lock(&tasks->lock);
    job_free(job);
    task->job = NULL;
    pthread_cond_broadcast(&tasks->changed);
    pthread_mutex_unlock(&tasks->lock);
    return NULL;
}

static Fault launch(AsyncTasks *tasks, AsyncTask *task, EsqlakeError *error) {
    if (tasks->count == MOST_TASKS) {
        return REFUSE(error, FAULT_BUSY, "the server holds %d async queries: delete some",
                      MOST_TASKS);
    }
    TRY_FAULT(make_id(task->id, error));
    TRY_FAULT(thread_start(&task->thread, run, task, error));
    TAILQ_INSERT_TAIL(&tasks->all, task, link);
    tasks->count++;
    return FAULT_NONE;
}

Fault tasks_start(AsyncTasks *tasks, Job *job, uint64_t keep_nanos, bool columnar,
                  AsyncTask **started, EsqlakeError *error) {
    AsyncTask *task = *started = malloc(sizeof *task);
    Fault fault;
    if (task) {
        *task = (AsyncTask){.tasks = tasks,
                            .columnar = columnar,
                            .job = job,
                            .references = 1,
                            .expiry = monotonic_nanos() + keep_nanos,
                            .spool = {.descriptor = -1}};
        pthread_mutex_lock(&tasks->lock);
        fault = launch(tasks, task, error);
        pthread_mutex_unlock(&tasks->lock);
    } else {
        fault = REFUSE_NO_MEMORY(error);
    }
    if (fault) {
        fault = job_end(job, fault, error);
        free(task);
    }
    return fault;
}

// ---- Keeping

// Also joins its thread as soon as that has ended, which frees the thread's stack.
static void free_if_unused(AsyncTask *task) {
    if (!task->job && !task->joined) {
        pthread_join(task->thread, NULL);
        task->joined = true;
    }
    if (task->deleted && !task->job && !task->references) {
        TAILQ_REMOVE(&task->tasks->all, task, link);
        task->tasks->count--;
        discard_result(task);
        json_decref(task->report);
        free(task);
    }
}

static void mark_deleted(AsyncTask *task) {
    task->deleted = true;
    if (task->job) {
        job_cancel(task->job);
    }
}

static void delete_expired(AsyncTasks *tasks, uint64_t now) {
    for (AsyncTask *task = TAILQ_FIRST(&tasks->all), *next; task; task = next) {
        next = TAILQ_NEXT(task, link);
        if (now > task->expiry) {
            mark_deleted(task);
        }
        free_if_unused(task);
    }
}

void tasks_patrol(AsyncTasks *tasks) {
    pthread_mutex_lock(&tasks->lock);
    delete_expired(tasks, monotonic_nanos());
    pthread_mutex_unlock(&tasks->lock);
}

Fault tasks_find(AsyncTasks *tasks, Str id, AsyncTask **found, EsqlakeError *error) {
    pthread_mutex_lock(&tasks->lock);
    AsyncTask *task;
    TAILQ_FOREACH(task, &tasks->all, link) {
        if (!task->deleted && str_equal(id, str_from(task->id))) {
            task->references++;
            break;
        }
    }
    pthread_mutex_unlock(&tasks->lock);
    *found = task;
    return task ? FAULT_NONE
                : REFUSE(error, FAULT_NOT_FOUND,
                         "no async query [%.*s] is known: it may have expired or been deleted",
                         STR_ARGS(id));
}

void task_retain(AsyncTask *task) {
    pthread_mutex_lock(&task->tasks->lock);
    task->references++;
    pthread_mutex_unlock(&task->tasks->lock);
}

void task_release(void *state) {
    AsyncTask *task = state;
    AsyncTasks *tasks = task->tasks;
    pthread_mutex_lock(&tasks->lock);
    task->references--;
    free_if_unused(task);
    pthread_mutex_unlock(&tasks->lock);
}

const char *task_id(const AsyncTask *task) {
    return task->id;
}

bool task_is_columnar(const AsyncTask *task) {
    return task->columnar;
}

void task_keep_for(AsyncTask *task, uint64_t nanos) {
    pthread_mutex_lock(&task->tasks->lock);
    task->expiry = monotonic_nanos() + nanos;
    pthread_mutex_unlock(&task->tasks->lock);
}

void task_delete(AsyncTask *task) {
    pthread_mutex_lock(&task->tasks->lock);
    mark_deleted(task);
    pthread_mutex_unlock(&task->tasks->lock);
}

void task_stop(AsyncTask *task) {
    pthread_mutex_lock(&task->tasks->lock);
    task->stopped = true;
    if (task->job) {
        job_cancel(task->job);
    }
    pthread_mutex_unlock(&task->tasks->lock);
}

bool task_wait(AsyncTask *task, uint64_t nanos, int socket) {
    AsyncTasks *tasks = task->tasks;
    uint64_t deadline = monotonic_nanos() + nanos;
    pthread_mutex_lock(&tasks->lock);
    while (task->job && monotonic_nanos() < deadline && !socket_was_left(socket)) {
        thread_wait_briefly(&tasks->changed, &tasks->lock, deadline);
    }
    bool ended = !task->job;
    pthread_mutex_unlock(&tasks->lock);
    return ended;
}

Fault task_replay(AsyncTask *task, int socket, Job **job, json_t **report, EsqlakeError *error) {
    if (task->fault) {
        *error = task->error;
        return task->fault;
    }
    char text[80] = "ROW none = 0 | DROP none | LIMIT 0"; // if it was stopped before any rows
    if (task->bytes) {
        (void)snprintf(text, sizeof text, "FROM \"/proc/self/fd/%d\" WITH {\"format\": \"arrow\"}",
                       task->spool.descriptor);
    }
    AsyncTasks *tasks = task->tasks;
    TRY_FAULT(job_create_internal(tasks->server, tasks->replayer, text, socket, job, error));
    if (!(*report = json_deep_copy(task->report))) {
        job_free(*job);
        return REFUSE_NO_MEMORY(error);
    }
    return FAULT_NONE;
}

Status tasks_create(Server *server, AsyncTasks **created, Error *error) {
    AsyncTasks *tasks;
    TRY_ALLOC(*created = tasks = malloc(sizeof *tasks));
    *tasks = (AsyncTasks){
        .server = server, .lock = PTHREAD_MUTEX_INITIALIZER, .changed = PTHREAD_COND_INITIALIZER};
    TAILQ_INIT(&tasks->all);
    // Some forms of a result are made from all of it at once.
    char limit[24];
    (void)snprintf(limit, sizeof limit, "%zu", MAX(server->limits.async_bytes * 4, 256 << 20));
    EsqlakeError cause;
    return esqlake_open(&(EsqlakeConfig){.total_memory_limit = limit}, &tasks->replayer, &cause)
               ? FAIL(error, STATUS_IO, "%.1000s", cause.message)
               : STATUS_OK;
}

void tasks_destroy(AsyncTasks *tasks) {
    if (!tasks) {
        return;
    }
    pthread_mutex_lock(&tasks->lock);
    for (delete_expired(tasks, UINT64_MAX); tasks->count; delete_expired(tasks, UINT64_MAX)) {
        pthread_cond_wait(&tasks->changed, &tasks->lock);
    }
    pthread_mutex_unlock(&tasks->lock);
    esqlake_close(tasks->replayer);
    free(tasks);
}
