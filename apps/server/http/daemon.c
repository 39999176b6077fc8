// The HTTP front end: libmicrohttpd with a thread for each connection, and the receipt of requests.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/number.h"
#include "base/text_file.h"
#include "server/http/outcomes.h"
#include "server/http/reply.h"
#include "server/http/routes.h"
#include "server/http/tasks.h"

enum {
    // For a request's headers, and then for each chunk of its reply.
    CONNECTION_BYTES = 128 << 10,
    LEAST_BUDGET_BYTES = 512 << 20,
    // A client that is still sending would not see a refusal, so a body is read and dropped, up to
    // this many bytes past the limit.
    MOST_DROPPED_BYTES = 256 << 20,
};

typedef struct {
    Http http;
    struct MHD_Daemon *library;
    char *certificate;
    char *key;
} Daemon;

typedef struct {
    Request request;
    Handler handler;
    Fault fault; // reported once the body has arrived
    uint64_t received;
} Arrival;

// ---- Requests

static Fault refuse_size(Request *request) {
    return REFUSE(&request->error, FAULT_REQUEST_TOO_LARGE,
                  "the body is larger than the server's --max-body of %zu bytes",
                  request->http->server->limits.body_bytes);
}

static enum MHD_Result answer(Arrival *arrival) {
    Request *request = &arrival->request;
    client_stop_clock(request->client);
    Fault fault = arrival->fault ? arrival->fault : arrival->handler(request);
    if (fault) {
        reply_fault(request, fault);
    }
    client_start_clock(request->client);
    return request->replied ? MHD_YES : MHD_NO;
}

static enum MHD_Result take_headers(Arrival *arrival, const char *method, const char *path) {
    Request *request = &arrival->request;
    size_t limit = request->http->server->limits.body_bytes;
    const char *announced = request_header(request, MHD_HTTP_HEADER_CONTENT_LENGTH);
    uint64_t length = 0;
    arrival->fault = route_request(request, method, path, &arrival->handler);
    if (announced && parse_uint64(str_from(announced), &length) && length > limit &&
        !arrival->fault) {
        arrival->fault = refuse_size(request);
    }
    bool client_waits = request_header(request, MHD_HTTP_HEADER_EXPECT);
    return arrival->fault && (client_waits || length > limit + MOST_DROPPED_BYTES) ? answer(arrival)
                                                                                   : MHD_YES;
}

static enum MHD_Result take_body(Arrival *arrival, Str bytes) {
    Request *request = &arrival->request;
    size_t limit = request->http->server->limits.body_bytes;
    arrival->received += bytes.length;
    if (!arrival->fault && arrival->received > limit) {
        arrival->fault = refuse_size(request);
    }
    if (!arrival->fault && buffer_append_str(&request->body, bytes)) {
        arrival->fault =
            REFUSE(&request->error, FAULT_BUSY, "the server is busy with large requests");
    }
    if (arrival->fault) {
        buffer_free(&request->body);
    }
    return arrival->received > limit + MOST_DROPPED_BYTES ? MHD_NO : MHD_YES;
}

static Arrival *begin_request(Http *http, struct MHD_Connection *connection, const char *version) {
    Client *client =
        MHD_get_connection_info(connection, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    Arrival *arrival = client ? malloc(sizeof *arrival) : NULL;
    if (arrival) {
        client->has_request = true;
        *arrival = (Arrival){.request = {.http = http,
                                         .client = client,
                                         .connection = connection,
                                         .takes_chunks = strcmp(version, MHD_HTTP_VERSION_1_0) != 0,
                                         .body = {.budget = http->budget}}};
    }
    return arrival;
}

// Called for the headers, for each piece of the body, and once more at its end.
static enum MHD_Result on_request(void *http, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *bytes,
                                  size_t *size, void **state) {
    if (!*state) {
        *state = begin_request(http, connection, version);
        return *state ? take_headers(*state, method, path) : MHD_NO;
    }
    Str piece = {bytes, *size};
    *size = 0;
    return piece.length ? take_body(*state, piece) : answer(*state);
}

static void on_request_end(UNUSED void *http, UNUSED struct MHD_Connection *connection,
                           void **state, UNUSED enum MHD_RequestTerminationCode reason) {
    Arrival *arrival = *state;
    if (!arrival) {
        return;
    }
    Request *request = &arrival->request;
    if (request->leftover.release) {
        request->leftover.release(request->leftover.object);
    }
    buffer_free(&request->body);
    client_start_clock(request->client);
    request->client->has_request = false;
    free(arrival);
    *state = NULL;
}

static void on_connection(void *state, struct MHD_Connection *connection, void **client,
                          enum MHD_ConnectionNotificationCode event) {
    Http *http = state;
    if (event == MHD_CONNECTION_NOTIFY_STARTED) {
        int socket =
            MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
        *client = clients_add(&http->clients, socket, http->server->limits.idle_nanos);
        http->server->metrics.connections[PROTOCOL_HTTP] += *client != NULL;
        if (!*client) {
            shutdown(socket, SHUT_RDWR);
        }
    } else if (*client) {
        clients_remove(&http->clients, *client);
        http->server->metrics.connections[PROTOCOL_HTTP]--;
    }
}

// ---- The daemon

static Status read_pem(const char *path, char **text, Error *error) {
    return error_prefix(error, text_file_read(path, MAX_SETTINGS_BYTES, text, error),
                        "cannot read [%s]", path);
}

static Status start_library(Daemon *daemon, int listener, Error *error) {
    Server *server = daemon->http.server;
    unsigned flags = MHD_USE_INTERNAL_POLLING_THREAD | MHD_USE_THREAD_PER_CONNECTION |
                     MHD_USE_POLL | MHD_USE_ITC | (server->tls_key ? MHD_USE_TLS : 0);
    struct MHD_OptionItem tls_options[] = {
        {MHD_OPTION_HTTPS_MEM_CERT, 0, daemon->certificate},
        {MHD_OPTION_HTTPS_MEM_KEY, 0, daemon->key},
        {MHD_OPTION_HTTPS_PRIORITIES, 0, "NORMAL:-VERS-ALL:+VERS-TLS1.3:+VERS-TLS1.2"},
        {MHD_OPTION_END, 0, NULL},
    };
    Http *http = &daemon->http;
    // clang-format off
    daemon->library = MHD_start_daemon(
        flags, 0, NULL, NULL, on_request, http,
        MHD_OPTION_ARRAY, server->tls_key ? tls_options : &tls_options[COUNT_OF(tls_options) - 1],
        MHD_OPTION_LISTEN_SOCKET, listener,
        MHD_OPTION_CONNECTION_LIMIT, server->limits.connections,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)CONNECTION_BYTES,
        MHD_OPTION_NOTIFY_CONNECTION, on_connection, http,
        MHD_OPTION_NOTIFY_COMPLETED, on_request_end, http,
        MHD_OPTION_END);
    // clang-format on
    if (daemon->library) {
        return STATUS_OK;
    }
    return server->tls_key ? FAIL(error, STATUS_IO,
                                  "[%s] and [%s] must be a certificate and its key, as PEM and "
                                  "without a password",
                                  server->tls_certificate, server->tls_key)
                           : FAIL(error, STATUS_IO, "cannot serve HTTP: %s", strerror(errno));
}

static Status set_up(Daemon *daemon, int listener, Error *error) {
    Http *http = &daemon->http;
    Server *server = http->server;
    clients_init(&http->clients);
    TRY_ALLOC(http->budget = budget_create(
                  MAX(array_bytes(server->limits.body_bytes, 64), (size_t)LEAST_BUDGET_BYTES)));
    TRY_ALLOC(http->outcomes = outcomes_create());
    TRY(tasks_create(server, &http->tasks, error));
    if (server->tls_key) {
        TRY(read_pem(server->tls_certificate, &daemon->certificate, error));
        TRY(read_pem(server->tls_key, &daemon->key, error));
    }
    json_object_seed(0); // before there are threads to race for it
    return start_library(daemon, listener, error);
}

static void stop(void *state) {
    Daemon *daemon = state;
    if (daemon->library) {
        MHD_stop_daemon(daemon->library);
    }
    tasks_destroy(daemon->http.tasks);
    outcomes_destroy(daemon->http.outcomes);
    budget_destroy(daemon->http.budget);
    free(daemon->certificate);
    free(daemon->key);
    free(daemon);
}

static Status start(Server *server, int listener, void **state, Error *error) {
    Daemon *daemon;
    TRY_ALLOC(*state = daemon = calloc(1, sizeof *daemon));
    daemon->http.server = server;
    Status status = set_up(daemon, listener, error);
    if (status) {
        stop(daemon);
    }
    return status;
}

static bool patrol(void *state) {
    Daemon *daemon = state;
    tasks_patrol(daemon->http.tasks);
    return clients_patrol(&daemon->http.clients);
}

const FrontEnd http_front_end = {
    .scheme = "http", .tls_scheme = "https", .start = start, .patrol = patrol, .stop = stop};
