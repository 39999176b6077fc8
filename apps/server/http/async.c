#include "server/http/async.h"

#include "server/http/result.h"
#include "server/http/submission.h"
#include "server/http/tasks.h"
#include "server/listener.h"

// JSON in every format, since an empty table would pass for an answer.
static Fault send_running(Request *request, const AsyncTask *task) {
    json_t *body =
        json_pack("{ss sb s[] s[]}", "id", task_id(task), "is_running", true, "columns", "values");
    Response *response = response_with_async_headers(response_of_json(json_incref(body)), body);
    json_decref(body);
    return reply_send(request, MHD_HTTP_OK, response);
}

static Fault send_ended(Request *request, AsyncTask *task, Presentation presentation,
                        bool is_kept) {
    ResultSource source = {.presentation = presentation, .release = task_release, .stored = task};
    source.presentation.columnar = task_is_columnar(task) && presentation_is_json(&presentation);
    TRY_FAULT(
        task_replay(task, request->client->socket, &source.job, &source.report, &request->error));
    if (json_object_update_new(
            source.report,
            json_pack("{ss* sb}", "id", is_kept ? task_id(task) : NULL, "is_running", false))) {
        json_decref(source.report);
        job_free(source.job);
        return REFUSE_NO_MEMORY(&request->error);
    }
    task_retain(task);
    return result_send(request, source);
}

Fault handle_async_submit(Request *request) {
    Submission submission;
    TRY_FAULT(submission_read(request, true, &submission));
    AsyncTask *task;
    TRY_FAULT(tasks_start(request->http->tasks, submission.job, submission.keep_nanos,
                          submission.presentation.columnar, &task, &request->error));
    int socket = request->client->socket;
    bool ended = task_wait(task, submission.wait_nanos, socket);
    bool is_kept = !ended || submission.keeps_on_completion;
    Fault fault = ended ? send_ended(request, task, submission.presentation, is_kept)
                        : send_running(request, task);
    // A task whose id no client has learnt is of no use.
    if (fault || !is_kept || socket_was_left(socket)) {
        task_delete(task);
    }
    task_release(task);
    return fault;
}

static Fault send_after_waiting(Request *request, bool stops) {
    EsqlakeError *error = &request->error;
    Presentation presentation;
    TRY_FAULT(presentation_read(request, &presentation));
    uint64_t wait_nanos = stops ? request->http->server->limits.query_nanos : 0;
    uint64_t keep_nanos = 0;
    const char *wait = request_argument(request, "wait_for_completion_timeout");
    const char *keep = request_argument(request, "keep_alive");
    TRY_FAULT(read_time_value("wait_for_completion_timeout", wait, &wait_nanos, error));
    TRY_FAULT(read_time_value("keep_alive", keep, &keep_nanos, error));
    AsyncTask *task;
    TRY_FAULT(tasks_find(request->http->tasks, request->id, &task, error));
    if (keep) {
        task_keep_for(task, keep_nanos);
    }
    if (stops) {
        task_stop(task);
    }
    Fault fault = task_wait(task, wait_nanos, request->client->socket)
                      ? send_ended(request, task, presentation, true)
                      : send_running(request, task);
    task_release(task);
    return fault;
}

Fault handle_async_get(Request *request) {
    return send_after_waiting(request, false);
}

Fault handle_async_stop(Request *request) {
    return send_after_waiting(request, true);
}

Fault handle_async_delete(Request *request) {
    AsyncTask *task;
    TRY_FAULT(tasks_find(request->http->tasks, request->id, &task, &request->error));
    task_delete(task);
    task_release(task);
    return reply_send(request, MHD_HTTP_OK,
                      response_of_json(json_pack("{sb}", "acknowledged", true)));
}
