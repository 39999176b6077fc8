// Async queries. Each runs on a thread of its own, and keeps its result as an Arrow stream in a
// file in memory. A query over that file then gives the result in whichever form a client asks for.
#pragma once

#include <jansson.h>

#include "server/http/request.h"
#include "server/job.h"

typedef struct AsyncTask AsyncTask;

MUST_USE Status tasks_create(Server *server, AsyncTasks **tasks, Error *error);

// Waits for the tasks, whose jobs have been interrupted. It may be NULL.
void tasks_destroy(AsyncTasks *tasks);

// Forgets those that have expired.
void tasks_patrol(AsyncTasks *tasks);

// Each of these two gives a reference, for task_release. The first takes over the job.
Fault tasks_start(AsyncTasks *tasks, Job *job, uint64_t keep_nanos, bool columnar, AsyncTask **task,
                  EsqlakeError *error);
Fault tasks_find(AsyncTasks *tasks, Str id, AsyncTask **task, EsqlakeError *error);

void task_retain(AsyncTask *task);
void task_release(void *task);

const char *task_id(const AsyncTask *task);
bool task_is_columnar(const AsyncTask *task);

// From now.
void task_keep_for(AsyncTask *task, uint64_t nanos);

// Cancels it, and hides it from tasks_find.
void task_delete(AsyncTask *task);

// Ends it early, with the rows so far as a partial result.
void task_stop(AsyncTask *task);

// Returns whether it has ended. Gives up early if the peer of the socket hangs up.
bool task_wait(AsyncTask *task, uint64_t nanos, int socket);

// For a task that has ended: its failure, or else its report and a job that gives its rows. The
// task must outlive that job.
Fault task_replay(AsyncTask *task, int socket, Job **job, json_t **report, EsqlakeError *error);
