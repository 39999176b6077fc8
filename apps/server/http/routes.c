#include "server/http/routes.h"

#include "server/http/about.h"
#include "server/http/async.h"
#include "server/http/console.h"
#include "server/http/guard.h"
#include "server/http/outcomes.h"
#include "server/http/result.h"
#include "server/token.h"

typedef struct {
    const char *method;
    const char *path; // a * stands for one segment
    Handler handler;
    const char *const *arguments;
    bool is_public; // it needs no token, and takes any parameters
} Route;

#define WAITING_ARGUMENTS "wait_for_completion_timeout", "keep_alive"

static const char *const query_arguments[] = {PRESENTATION_ARGUMENTS, "allow_partial_results",
                                              NULL};
static const char *const submit_arguments[] = {PRESENTATION_ARGUMENTS, WAITING_ARGUMENTS,
                                               "allow_partial_results", "keep_on_completion", NULL};
static const char *const get_arguments[] = {PRESENTATION_ARGUMENTS, WAITING_ARGUMENTS, NULL};

static const Route routes[] = {
    {"POST", "/_query", .handler = handle_query, .arguments = query_arguments},
    {"POST", "/_query/async", .handler = handle_async_submit, .arguments = submit_arguments},
    {"GET", "/_query/async/*", .handler = handle_async_get, .arguments = get_arguments},
    {"POST", "/_query/async/*/stop", .handler = handle_async_stop, .arguments = get_arguments},
    {"DELETE", "/_query/async/*", .handler = handle_async_delete},
    {"GET", OUTCOME_PATH "*", .handler = handle_outcome},
    {"GET", "/_query/dataset", .handler = handle_datasets},
    {"GET", "", .handler = handle_info},
    {"GET", "/metrics", .handler = handle_metrics},
    {"GET", "/health", .handler = handle_health, .is_public = true},
    {"GET", "/_cluster/health", .handler = handle_health, .is_public = true},
    {"GET", "/ui", .handler = handle_console, .is_public = true},
    {"GET", "/ui/*", .handler = handle_console, .is_public = true},
};

static bool matches(Str pattern, Str path, Str *open_segment) {
    *open_segment = STR_EMPTY;
    Str segment;
    for (Str wanted; str_split(&pattern, '/', &wanted);) {
        if (!str_split(&path, '/', &segment)) {
            return false;
        }
        if (str_equal(wanted, STR("*"))) {
            *open_segment = segment;
        } else if (!str_equal(wanted, segment)) {
            return false;
        }
    }
    return !str_split(&path, '/', &segment);
}

// `*other` is a route for the same path with another method, or NULL.
static const Route *find_route(const char *method, Str path, Str *id, const Route **other) {
    method = strcmp(method, "HEAD") == 0 ? "GET" : method;
    path.length -= str_ends_with(path, STR("/"));
    *other = NULL;
    for (const Route *route = routes; route < routes + COUNT_OF(routes); route++) {
        if (matches(str_from(route->path), path, id)) {
            if (strcmp(route->method, method) == 0) {
                return route;
            }
            *other = *other ? *other : route;
        }
    }
    return NULL;
}

Fault route_request(Request *request, const char *method, const char *path, Handler *handler) {
    TRY_FAULT(guard_check(request));
    const Route *other;
    const Route *route = find_route(method, str_from(path), &request->id, &other);
    if (route && route->is_public) {
        *handler = route->handler;
        return FAULT_NONE;
    }
    const char *authorization = request_header(request, MHD_HTTP_HEADER_AUTHORIZATION);
    TRY_FAULT(token_check(request->http->server, authorization, &request->error));
    if (!route && other) {
        request->allowed_method = other->method;
        return REFUSE(&request->error, FAULT_BAD_REQUEST, "[%s] takes %s, not %s", path,
                      other->method, method);
    }
    if (!route) {
        return REFUSE(&request->error, FAULT_NOT_FOUND,
                      "there is no endpoint [%s]: queries go to POST /_query", path);
    }
    *handler = route->handler;
    return request_check_arguments(request, route->arguments);
}
