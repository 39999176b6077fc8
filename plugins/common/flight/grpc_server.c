// A thread accepts, a thread moves each connection, and a thread answers each call.
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/number.h"
#include "base/parallel.h"
#include "base/thread.h"
#include "common/flight/connection.h"

enum {
    MAX_CALLS = 1024,
    ALL_REQUESTS_BYTES = 1 << 30,
    WINDOW_BYTES = 256 << 10,
    STRANGER_SECONDS = 10, // for a connection's first good call
    IDLE_SECONDS = 300,
    LINGER_NANOS = 250 * NANOS_PER_MILLI,
    ACCEPT_PAUSE_MICROS = 50000,
};

struct GrpcServer {
    Role role; // first, so that a connection leads back here
    GrpcService service;
    SSL_CTX *tls;
    pthread_t acceptor;
    atomic_bool draining;
    atomic_bool never; // calls are failed through their connections
    atomic_size_t calls;

    pthread_mutex_t lock; // taken before any connection's
    pthread_cond_t shrunk;
    Connection *connections;
    size_t connection_count;
};

static GrpcServer *server_of(const Connection *connection) {
    return (GrpcServer *)connection->role;
}

static bool start_detached(void *(*run)(void *), void *argument) {
    pthread_t thread;
    return thread_spawn(&thread, run, argument) == 0 && pthread_detach(thread) == 0;
}

// ---- Calls

static Status send_verdict(GrpcCall *call) {
    Option code = {"grpc-status", arena_printf(&call->arena, "%d", call->code)};
    Option message = {"grpc-message", grpc_escape(str_from(call->error.message), &call->arena)};
    TRY_ALLOC(code.value && message.value);
    TRY(LIST_PUSH(&call->arena, &call->to_send, code));
    TRY(call->code ? LIST_PUSH(&call->arena, &call->to_send, message) : STATUS_OK);
    return call_send_headers(call, true);
}

// No verdict can follow half a message, so then the stream is reset.
static void end_call(GrpcCall *call) {
    call_destroy(call, !call->closed && !call->outbox.unsent && send_verdict(call) == STATUS_OK);
}

static void *answer(void *argument) {
    GrpcCall *call = argument;
    Connection *connection = call->connection;
    GrpcServer *server = server_of(connection);
    Error error = {0};
    Status status = server->service.serve(server->service.user, call, &error);
    server->calls--;
    pthread_mutex_lock(&connection->lock);
    call->notify = NULL;
    if (status == STATUS_NO_MEMORY) {
        call_fail(call, status, GRPC_RESOURCE_EXHAUSTED, "out of memory");
    } else if (status == STATUS_CANCELLED) {
        call_fail(call, status, GRPC_CANCELLED, "the call was cancelled");
    } else if (status) {
        call_fail(call, status, status == STATUS_IO ? GRPC_INTERNAL : GRPC_INVALID_ARGUMENT, "%s",
                  error.message);
    }
    end_call(call);
    connection_flush(connection);
    pthread_mutex_unlock(&connection->lock);
    return NULL;
}

// Up to eight digits and a unit. What cannot be read, or lies years ahead, is no deadline.
static uint64_t parse_deadline(const char *timeout) {
    static const char units[] = "numSMH";
    static const uint64_t nanos[] = {1, 1000, 1000000, 1000000000, 60000000000, 3600000000000};
    size_t length = timeout ? strlen(timeout) : 0;
    const char *unit = length ? strchr(units, timeout[length - 1]) : NULL;
    uint64_t count;
    if (!unit || !parse_uint64((Str){timeout, length - 1}, &count) ||
        count > INT64_MAX / nanos[unit - units]) {
        return 0;
    }
    return monotonic_nanos() + count * nanos[unit - units];
}

static GrpcCode screen(GrpcCall *call, Error *error) {
    GrpcServer *server = server_of(call->connection);
    const char *method = options_get(&call->received, ":method");
    const char *type = options_get(&call->received, "content-type");
    if (!method || strcmp(method, "POST") != 0 || !type ||
        !(str_is(str_from(type), "application/grpc") ||
          str_is(str_from(type), "application/grpc+proto"))) {
        return FAIL(error, GRPC_UNIMPLEMENTED, "this port takes only gRPC calls");
    }
    // Calls that the client has reset count until their threads end.
    if (server->calls >= MAX_CALLS || call->connection->call_count > 2 * MAX_CALLS_PER_CONNECTION) {
        return FAIL(error, GRPC_RESOURCE_EXHAUSTED, "too many calls are under way");
    }
    return server->service.screen(server->service.user, &call->received, &call->inbox.max_message,
                                  error);
}

static void start_call(GrpcCall *call) {
    Connection *connection = call->connection;
    Error error = {0};
    GrpcCode code = call->failure ? call->code : screen(call, &error);
    if (!code) {
        connection->idle_limit = (uint64_t)IDLE_SECONDS * NANOS_PER_SECOND;
        call->deadline = parse_deadline(options_get(&call->received, "grpc-timeout"));
        server_of(connection)->calls++;
        if (start_detached(answer, call)) {
            return;
        }
        server_of(connection)->calls--;
        code = FAIL(&error, GRPC_RESOURCE_EXHAUSTED, "no thread can be started");
    }
    // A refused call does not keep its connection alive.
    uint64_t idle_since = connection->idle_since;
    call_fail(call, STATUS_IO, code, "%s", error.message);
    end_call(call);
    connection->idle_since = idle_since;
}

// ---- Connections

static void await_calls(Connection *connection) {
    pthread_mutex_lock(&connection->lock);
    for (GrpcCall *call = connection->calls, *next; call; call = next) {
        next = call->next;
        if (!call->headers_came) {
            call_destroy(call, true);
        }
    }
    while (connection->calls) {
        pthread_cond_wait(&connection->emptied, &connection->lock);
    }
    pthread_mutex_unlock(&connection->lock);
}

static void forget(GrpcServer *server, Connection *connection) {
    pthread_mutex_lock(&server->lock);
    for (Connection **link = &server->connections; *link; link = &(*link)->next) {
        if (*link == connection) {
            *link = connection->next;
            break;
        }
    }
    connection_free(connection);
    server->connection_count--;
    --*server->service.connections;
    pthread_cond_broadcast(&server->shrunk);
    pthread_mutex_unlock(&server->lock);
}

static bool enlist(GrpcServer *server, Connection *connection) {
    pthread_mutex_lock(&server->lock);
    bool welcome = !server->draining;
    if (welcome) {
        connection->next = server->connections;
        server->connections = connection;
    }
    pthread_mutex_unlock(&server->lock);
    return welcome;
}

static void *converse(void *argument) {
    Connection *connection = argument;
    GrpcServer *server = server_of(connection);
    Transport *transport = &connection->transport;
    connection->idle_limit = (uint64_t)STRANGER_SECONDS * NANOS_PER_SECOND;
    Patience patience = {connection->idle_since + connection->idle_limit, &server->draining};
    Error error;
    if ((!server->tls || !transport_start_tls(transport, server->tls, NULL, patience, &error)) &&
        enlist(server, connection)) {
        connection_run(connection);
        await_calls(connection);
        transport_linger(transport,
                         (Patience){connection->idle_since + LINGER_NANOS, &server->never});
    }
    forget(server, connection);
    return NULL;
}

static void welcome(GrpcServer *server, int socket) {
    Connection *connection;
    if (connection_create(&server->role, socket, &connection, &(Error){0})) {
        return;
    }
    pthread_mutex_lock(&server->lock);
    bool has_room = ++server->connection_count <= server->service.max_connections;
    ++*server->service.connections;
    pthread_mutex_unlock(&server->lock);
    if (!has_room || !start_detached(converse, connection)) {
        forget(server, connection);
    }
}

static void *accept_connections(void *argument) {
    GrpcServer *server = argument;
    int listener = server->service.listener;
    while (!server->draining) {
        poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1);
        int socket = accept4(listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
        if (socket >= 0) {
            welcome(server, socket);
        } else if (errno != EAGAIN && !server->draining) {
            usleep(ACCEPT_PAUSE_MICROS); // out of descriptors, most likely
        }
    }
    return NULL;
}

// ---- The server

static void free_server(GrpcServer *server) {
    SSL_CTX_free(server->tls);
    if (server->role.budget) {
        budget_destroy(server->role.budget);
    }
    pthread_cond_destroy(&server->shrunk);
    pthread_mutex_destroy(&server->lock);
    free(server);
}

static Status start_accepting(GrpcServer *server, Error *error) {
    const GrpcService *service = &server->service;
    TRY_ALLOC(server->role.budget);
    if (service->cert_file) {
        TRY(tls_for_server(service->cert_file, service->key_file, &server->tls, error));
    }
    TRY_ALLOC(thread_spawn(&server->acceptor, accept_connections, server) == 0);
    return STATUS_OK;
}

Status grpc_server_start(const GrpcService *service, GrpcServer **started, Error *error) {
    GrpcServer *server;
    TRY_ALLOC(server = malloc(sizeof *server));
    *server = (GrpcServer){.role = {.is_server = true,
                                    .budget = budget_create(ALL_REQUESTS_BYTES),
                                    .window = WINDOW_BYTES,
                                    .silence_seconds = service->silence_seconds,
                                    .bytes_sent = service->bytes_sent,
                                    .cancelled = &server->never,
                                    .on_headers = start_call},
                           .service = *service,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .shrunk = PTHREAD_COND_INITIALIZER};
    Status status = start_accepting(server, error);
    if (status) {
        free_server(server);
    } else {
        *started = server;
    }
    return status;
}

static void visit_connections(GrpcServer *server, void (*visit)(Connection *)) {
    for (Connection *connection = server->connections; connection; connection = connection->next) {
        pthread_mutex_lock(&connection->lock);
        visit(connection);
        pthread_mutex_unlock(&connection->lock);
    }
}

static void say_goodbye(Connection *connection) {
    nghttp2_submit_goaway(connection->session, NGHTTP2_FLAG_NONE,
                          nghttp2_session_get_last_proc_stream_id(connection->session),
                          NGHTTP2_NO_ERROR, NULL, 0);
    connection_flush(connection);
}

static void hang_up(Connection *connection) {
    connection_kill(connection, STATUS_IO, "the server is stopping");
}

void grpc_server_stop(GrpcServer *server, unsigned patience) {
    server->draining = true;
    shutdown(server->service.listener, SHUT_RDWR);
    pthread_join(server->acceptor, NULL);
    close(server->service.listener);
    uint64_t until = monotonic_nanos() + (uint64_t)patience * 1000000000;
    pthread_mutex_lock(&server->lock);
    visit_connections(server, say_goodbye);
    while (server->connection_count &&
           condition_wait_until(&server->shrunk, &server->lock, until)) {
    }
    visit_connections(server, hang_up);
    while (server->connection_count) {
        pthread_cond_wait(&server->shrunk, &server->lock);
    }
    pthread_mutex_unlock(&server->lock);
    free_server(server);
}
