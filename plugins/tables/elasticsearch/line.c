#include "tables/elasticsearch/line.h"

#include "base/back_off.h"
#include "base/buffer.h"

// For a busy cluster, which says so by a 429 or by the failures of its shards.
enum { FIRST_PAUSE_MILLIS = 500, LONGEST_PAUSE_MILLIS = 8000 };

// ---- Replies

static Status describe_failure(int code, const json_t *reply, Error *error) {
    const json_t *problem = json_object_get(reply, "error");
    const json_t *cause = json_array_get(json_object_get(problem, "root_cause"), 0);
    cause = cause ? cause : problem;
    Str type = json_str_at(cause, "type");
    if (str_is(type, "index_not_found_exception")) {
        return FAIL(error, STATUS_BAD_QUERY, "unknown index [%.*s]",
                    STR_ARGS(json_str_at(cause, "index")));
    }
    error_set(error, "the cluster answered HTTP %d", code);
    // Its reasons for refusing a login may quote it.
    if (code == 401) {
        error_append(error, ": it needs a valid [username] and [password], [api_key] or "
                            "[bearer_token]");
    } else if (type.length) {
        error_append(error, ", %.*s: %.*s", STR_ARGS(type), STR_ARGS(json_str_at(cause, "reason")));
    }
    if (str_is(type, "index_closed_exception")) {
        error_append(error, " [%.*s]", STR_ARGS(json_str_at(cause, "index")));
    }
    return STATUS_IO;
}

static Status reply_fail(const HttpResponse *response, Budget *budget, Error *error) {
    Arena arena = {.budget = budget};
    json_t *reply;
    bool is_json = !json_parse_object(response->body, &arena, &reply, error);
    Status status = describe_failure(response->status, is_json ? reply : NULL, error);
    arena_free(&arena);
    return status;
}

Status reply_check_shards(const json_t *reply, bool *is_busy, Error *error) {
    const json_t *shards = json_object_get(reply, "_shards");
    int64_t total = json_integer_at(shards, "total", -1);
    int64_t lost =
        MAX(json_integer_at(shards, "failed", 0), total - json_integer_at(shards, "successful", 0));
    if (total < 0) {
        return FAIL(error, STATUS_IO, "the cluster's reply does not say how its shards fared");
    }
    if (json_is_true(json_object_get(reply, "timed_out"))) {
        return FAIL(error, STATUS_IO, "a search timed out in the cluster, so rows are missing");
    }
    if (lost <= 0) {
        return STATUS_OK;
    }
    const json_t *failure = json_array_get(json_object_get(shards, "failures"), 0);
    const json_t *reason = json_object_get(failure, "reason");
    Str type = json_str_at(reason, "type");
    *is_busy = str_ends_with(type, STR("rejected_execution_exception")) ||
               str_is(type, "circuit_breaking_exception");
    return FAIL(error, STATUS_IO, "%" PRId64 " of %" PRId64 " shards failed%s%.*s%s%.*s", lost,
                total, reason ? ", " : "", STR_ARGS(type), reason ? ": " : "",
                STR_ARGS(json_str_at(reason, "reason")));
}

// ---- Calls

Status line_open(const Cluster *cluster, Arena *arena, Line *line, Error *error) {
    *line = (Line){.cluster = cluster, .context = cluster->context};
    return http_client_open(line->context, &cluster->options, arena, &line->client, error);
}

typedef struct {
    Context own;
    Context *query;
} Apart;

static void report_traffic(void *state) {
    Apart *apart = state;
    context_count(apart->query, COUNTER_REQUESTS, apart->own.counters[COUNTER_REQUESTS]);
    context_count(apart->query, COUNTER_BYTES_READ, apart->own.counters[COUNTER_BYTES_READ]);
}

Status line_open_apart(const Cluster *cluster, Arena *arena, Line *line, Error *error) {
    Apart *apart;
    TRY_ALLOC(apart = ARENA_NEW(arena, Apart));
    apart->query = cluster->context;
    apart->own.budget = cluster->context->budget;
    apart->own.threads = cluster->context->threads;
    TRY(arena_defer(arena, report_traffic, apart));
    *line = (Line){.cluster = cluster, .context = &apart->own};
    return http_client_open(line->context, &cluster->options, arena, &line->client, error);
}

Status line_start(const Line *line, const char *method, const char *path, Str body, HttpCall **call,
                  Error *error) {
    // Without the last, libcurl would wait for leave to send a long body.
    const char *headers[] = {"Accept: application/json", "Content-Type: application/json",
                             "Expect:"};
    Buffer url = {.budget = line->context->budget};
    Status status = buffer_printf(&url, "%s%s%c", line->cluster->url, path, '\0');
    HttpRequest request = {.method = method,
                           .url = url.data,
                           .headers = {headers, body.data ? COUNT_OF(headers) : 1},
                           .credentials = line->cluster->credentials,
                           .body = body,
                           .keeps_redirects = true,
                           .is_bulky = body.length,
                           .busy_millis = FIRST_PAUSE_MILLIS};
    status = status ? status : http_start(line->client, &request, call, error);
    buffer_free(&url);
    return status;
}

static Status await_reply(HttpCall *call, HttpResponse *response, Error *error) {
    return error_prefix(error, http_wait(call, response, error), "the cluster cannot be reached");
}

Status line_finish(HttpCall *call, Arena *arena, json_t **reply, Error *error) {
    HttpResponse response;
    Status status = await_reply(call, &response, error);
    if (!status) {
        status = http_succeeded(&response) ? json_parse_object(response.body, arena, reply, error)
                                           : reply_fail(&response, arena->budget, error);
    }
    http_release(call);
    return status;
}

Status line_search(const Line *line, const char *path, Str body, ReplyTaker take, void *state,
                   Error *error) {
    for (int64_t attempt = 0;; attempt++) {
        HttpCall *call;
        HttpResponse response;
        bool is_busy = false;
        TRY(line_start(line, "POST", path, body, &call, error));
        Status status = await_reply(call, &response, error);
        if (!status) {
            status = http_succeeded(&response)
                         ? take(state, &call, response.body, &is_busy, error)
                         : reply_fail(&response, line->context->budget, error);
        }
        http_release(call);
        if (!is_busy || attempt == line->cluster->max_retries) {
            return status;
        }
        TRY(back_off_wait(line->context,
                          back_off_millis(FIRST_PAUSE_MILLIS, LONGEST_PAUSE_MILLIS, attempt)));
    }
}
