// A call has a connection to itself, which gives parallel streams a thread and a TCP window each.
#include "base/base64.h"
#include "base/number.h"
#include "base/parallel.h"
#include "base/thread.h"
#include "common/flight/connection.h"

enum { CONNECT_SECONDS = 20, LEAST_WINDOW = 128 << 10, MOST_WINDOW = 8 << 20 };

struct GrpcChannel {
    Role role; // first, so that a connection leads back here
    GrpcTarget target;
    const char *authority;
    SSL_CTX *tls;
    pthread_mutex_t lock;
    Connection *idle;
};

// ---- The server's verdict

static void check_headers(GrpcCall *call) {
    const char *status = options_get(&call->received, ":status");
    const char *type = options_get(&call->received, "content-type");
    if (options_get(&call->received, "grpc-status")) {
        return;
    }
    if (status && strcmp(status, "200") != 0) {
        bool passing = status[0] == '5' || strcmp(status, "429") == 0;
        call_fail(call, STATUS_IO, passing ? GRPC_UNAVAILABLE : GRPC_UNKNOWN,
                  "the server answered with HTTP status %s", status);
    } else if (!type || !str_starts_with(str_from(type), STR("application/grpc"))) {
        call_fail(call, STATUS_IO, GRPC_UNKNOWN, "the server does not speak gRPC");
    }
}

static void unescape(const char *text, char *plain, size_t capacity) {
    plain[percent_decode((Str){text, strnlen(text, capacity - 1)}, '+', plain)] = '\0';
}

static void check_trailers(GrpcCall *call) {
    static const char *const names[] = {
        [GRPC_CANCELLED] = "cancelled",
        [GRPC_UNKNOWN] = "failed",
        [GRPC_INVALID_ARGUMENT] = "invalid argument",
        [GRPC_DEADLINE_EXCEEDED] = "deadline exceeded",
        [GRPC_NOT_FOUND] = "not found",
        [GRPC_ALREADY_EXISTS] = "already exists",
        [GRPC_PERMISSION_DENIED] = "permission denied",
        [GRPC_RESOURCE_EXHAUSTED] = "resource exhausted",
        [GRPC_FAILED_PRECONDITION] = "failed precondition",
        [GRPC_ABORTED] = "aborted",
        [GRPC_OUT_OF_RANGE] = "out of range",
        [GRPC_UNIMPLEMENTED] = "unimplemented",
        [GRPC_INTERNAL] = "internal error",
        [GRPC_UNAVAILABLE] = "unavailable",
        [GRPC_DATA_LOSS] = "data loss",
        [GRPC_UNAUTHENTICATED] = "unauthenticated",
    };
    const char *status = options_get(&call->received, "grpc-status");
    const char *escaped = options_get(&call->received, "grpc-message");
    uint64_t code;
    if (!status || !parse_uint64(str_from(status), &code)) {
        call_fail(call, STATUS_IO, GRPC_INTERNAL, "the stream ends without the server's verdict");
    } else if (code != GRPC_OK) {
        char message[sizeof call->error.message];
        unescape(escaped ? escaped : "", message, sizeof message);
        code = code < COUNT_OF(names) ? code : GRPC_UNKNOWN;
        call_fail(call, STATUS_IO, (GrpcCode)code, "the server says \"%s\"%s%s", names[code],
                  *message ? ": " : "", message);
    }
}

// ---- Connections

static void *run(void *connection) {
    connection_run(connection);
    return NULL;
}

static void disconnect(Connection *connection) {
    pthread_mutex_lock(&connection->lock);
    connection_kill(connection, STATUS_IO, "the connection was closed");
    pthread_mutex_unlock(&connection->lock);
    if (connection->thread) {
        pthread_join(connection->thread, NULL);
    }
    connection_free(connection);
}

static Status reach_server(const GrpcChannel *channel, Connection *connection, Error *error) {
    const GrpcTarget *target = &channel->target;
    unsigned seconds = MIN(target->silence_seconds - 1, CONNECT_SECONDS - 1) + 1;
    Patience patience = {monotonic_nanos() + (uint64_t)seconds * NANOS_PER_SECOND,
                         target->cancelled};
    TRY(transport_connect(&connection->transport, target->host, target->port, patience, error));
    if (channel->tls) {
        TRY(transport_start_tls(&connection->transport, channel->tls, target->host, patience,
                                error));
    }
    if (thread_spawn(&connection->thread, run, connection)) {
        connection->thread = 0;
        return STATUS_NO_MEMORY;
    }
    return STATUS_OK;
}

static bool is_usable(Connection *connection) {
    pthread_mutex_lock(&connection->lock);
    bool usable = !connection->dead && nghttp2_session_check_request_allowed(connection->session);
    pthread_mutex_unlock(&connection->lock);
    return usable;
}

static Connection *take_idle(GrpcChannel *channel) {
    pthread_mutex_lock(&channel->lock);
    Connection *connection;
    while ((connection = channel->idle)) {
        channel->idle = connection->next;
        if (is_usable(connection)) {
            break;
        }
        disconnect(connection);
    }
    pthread_mutex_unlock(&channel->lock);
    return connection;
}

// Hanging up is also how a call is cancelled.
static void put_back(Connection *connection, bool reusable) {
    GrpcChannel *channel = (GrpcChannel *)connection->role;
    if (!reusable) {
        disconnect(connection);
        return;
    }
    pthread_mutex_lock(&channel->lock);
    connection->next = channel->idle;
    channel->idle = connection;
    pthread_mutex_unlock(&channel->lock);
}

static void close_channel(void *object) {
    GrpcChannel *channel = object;
    for (Connection *connection; (connection = take_idle(channel));) {
        disconnect(connection);
    }
    SSL_CTX_free(channel->tls);
    pthread_mutex_destroy(&channel->lock);
}

Status grpc_channel_open(const GrpcTarget *target, Arena *arena, GrpcChannel **opened,
                         Error *error) {
    GrpcChannel *channel;
    TRY_ALLOC(*opened = channel = ARENA_NEW(arena, GrpcChannel));
    size_t window = budget_limit(target->budget) / 128;
    *channel = (GrpcChannel){.role = {.budget = target->budget,
                                      .window = MAX(LEAST_WINDOW, MIN(window, MOST_WINDOW)),
                                      .silence_seconds = target->silence_seconds,
                                      .cancelled = target->cancelled,
                                      .on_headers = check_headers,
                                      .on_end = check_trailers},
                             .target = *target,
                             .lock = PTHREAD_MUTEX_INITIALIZER};
    TRY(arena_defer(arena, close_channel, channel));
    TRY_ALLOC(channel->authority =
                  arena_printf(arena, strchr(target->host, ':') ? "[%s]:%s" : "%s:%s", target->host,
                               target->port));
    return target->tls ? tls_for_client(target->ca_file, &channel->tls, error) : STATUS_OK;
}

// ---- Calls

static Status submit(const GrpcChannel *channel, GrpcCall *call, const char *method,
                     const Options *extra, Str request) {
    Option usual[] = {{":method", "POST"},
                      {":scheme", channel->tls ? "https" : "http"},
                      {":path", method},
                      {":authority", channel->authority},
                      {"te", "trailers"},
                      {"content-type", "application/grpc"},
                      {"user-agent", "esqlake/" ESQLAKE_VERSION}};
    Options headers = {0};
    TRY(LIST_APPEND(&call->arena, &headers, (&(Options){usual, COUNT_OF(usual), 0})));
    TRY(LIST_APPEND(&call->arena, &headers, extra));
    nghttp2_nv *block;
    TRY_ALLOC(block = header_block(&headers, &call->arena));
    TRY(arena_copy_str(&call->arena, request, &request));
    TRY(call_load_outbox(call, &request, 1));
    call->stream = nghttp2_submit_request(call->connection->session, NULL, block, headers.count,
                                          &outbox_provider, NULL);
    TRY_ALLOC(call->stream > 0);
    connection_flush(call->connection);
    return STATUS_OK;
}

Status grpc_call_start(GrpcChannel *channel, const char *method, const Options *headers,
                       Str request, GrpcCall **started) {
    Error error = {0};
    Status unreached = STATUS_OK;
    Connection *connection = take_idle(channel);
    if (!connection) {
        TRY_ALLOC(!connection_create(&channel->role, -1, &connection, &error));
        unreached = reach_server(channel, connection, &error);
    }
    pthread_mutex_lock(&connection->lock);
    GrpcCall *call = *started = call_create(connection, -1);
    if (call && unreached) {
        bool rejected = connection->transport.tls; // which another try will not mend
        call_fail(call, unreached, rejected ? GRPC_FAILED_PRECONDITION : GRPC_UNAVAILABLE,
                  "cannot connect: %s", error.message);
    } else if (call && connection->dead) {
        call_fail(call, STATUS_IO, GRPC_UNAVAILABLE, "the connection was closed");
    } else if (call && submit(channel, call, method, headers, request)) {
        call_fail(call, STATUS_NO_MEMORY, GRPC_RESOURCE_EXHAUSTED, "out of memory");
    }
    pthread_mutex_unlock(&connection->lock);
    if (!call) {
        disconnect(connection);
    }
    return call ? STATUS_OK : STATUS_NO_MEMORY;
}

void grpc_call_wait_unless(GrpcCall *call, const atomic_bool *unwanted) {
    call->unwanted = unwanted;
}

void grpc_call_release(GrpcCall *call) {
    Connection *connection = call->connection;
    pthread_mutex_lock(&connection->lock);
    bool reusable = call->closed && call->inbox.ended;
    call_destroy(call, true);
    connection->dead |= !reusable;
    pthread_mutex_unlock(&connection->lock);
    put_back(connection, reusable);
}
