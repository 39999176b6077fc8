#include "tables/flight/service.h"

#include "base/back_off.h"
#include "base/base64.h"

#define SAME_CONNECTION "arrow-flight-reuse-connection:"

enum {
    DEFAULT_RETRIES = 3,
    MOST_RETRIES = 20,
    FIRST_PAUSE_MILLIS = 80,
    LONGEST_PAUSE_MILLIS = 4000
};

// ---- Trying again

// Only a call that has given nothing yet is repeated, so no row can come twice.
static Status call_until_answered(const Service *service, const FlightClient *client,
                                  const char *method, const ProtobufCMessage *request, Arena *arena,
                                  GrpcCall **call, Error *error) {
    for (int64_t retry = 0;; retry++) {
        TRY(flight_call(client, method, request, arena, call));
        Status status = grpc_await_message(*call, error);
        if (!status || grpc_code(*call) != GRPC_UNAVAILABLE || retry == service->max_retries) {
            return status;
        }
        TRY(back_off_wait(client->context,
                          back_off_millis(FIRST_PAUSE_MILLIS, LONGEST_PAUSE_MILLIS, retry)));
    }
}

// ---- Signing in

// The server may answer a password with a token, to be sent in its place.
static Status sign_in(Service *service, const char *username, const char *password, Arena *arena,
                      Error *error) {
    FlightClient *client = &service->client;
    const char *pair;
    char *encoded;
    TRY_ALLOC(pair = arena_printf(arena, "%s:%s", username, password ? password : ""));
    TRY_ALLOC(encoded = arena_zeroed(arena, base64_encoded_length(strlen(pair)) + 1));
    base64_encode(str_from(pair), encoded);
    TRY(flight_add_header(client, "authorization", arena_printf(arena, "Basic %s", encoded), arena,
                          error));
    GrpcCall *call;
    Proto__Bytes nothing = PROTO__BYTES__INIT;
    Status status =
        call_until_answered(service, client, "Handshake", &nothing.base, arena, &call, error);
    if (status) {
        return status == STATUS_IO && grpc_code(call) == GRPC_UNIMPLEMENTED ? STATUS_OK : status;
    }
    Str reply;
    TRY(grpc_read(call, arena, &reply, error));
    TRY(reply.data ? grpc_await_message(call, error) : STATUS_OK);
    const char *token = grpc_header(call, "authorization");
    if (token) {
        client->headers.items[client->headers.count - 1].value = token;
    }
    return STATUS_OK;
}

Status service_open(Service *service, const SourceConfig *config, const char *uri, Arena *arena,
                    Error *error) {
    const Options *options = &config->options;
    const char *username = options_get(options, "username");
    const char *password = options_get(options, "password");
    *service = (Service){.config = config, .max_retries = DEFAULT_RETRIES};
    if (username ? options_get(options, "token") : password) {
        return FAIL(error, STATUS_BAD_QUERY, "give either [token], or [username] and [password]");
    }
    TRY(options_integer(options, "max_retries", 0, MOST_RETRIES, &service->max_retries, error));
    TRY(flight_parse_location(uri, arena, &service->location, error));
    TRY(flight_connect(config->context, &service->location, options, arena, &service->client,
                       error));
    return username ? sign_in(service, username, password, arena, error) : STATUS_OK;
}

// ---- The flight

static Status describe_path(Str path, Arena *arena, Proto__Descriptor *descriptor) {
    LIST(ProtobufCBinaryData) parts = {0};
    for (Str part; str_split(&path, '/', &part);) {
        TRY(part.length ? LIST_PUSH(arena, &parts, proto_bytes(part)) : STATUS_OK);
    }
    descriptor->type = DESCRIPTOR_PATH;
    descriptor->path = parts.items;
    descriptor->n_path = parts.count;
    return STATUS_OK;
}

static Status describe_flight(const Service *service, Arena *arena, Proto__Descriptor *descriptor,
                              Error *error) {
    const char *command = options_get(&service->config->options, "command");
    const char *sql = options_get(&service->config->options, "sql");
    Str path = service->location.path;
    if ((path.length > 0) + (command != NULL) + (sql != NULL) != 1) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "name the flight by one of: a path after the port, [command] or [sql]");
    }
    *descriptor = (Proto__Descriptor){PROTO_BASE(proto__descriptor), .has_type = true};
    if (!command && !sql) {
        return describe_path(path, arena, descriptor);
    }
    Str bytes = str_from(command ? command : sql);
    if (sql) {
        TRY(flight_sql_wrap("CommandStatementQuery", &PROTO_BYTES(bytes).base, arena, &bytes));
    }
    descriptor->type = DESCRIPTOR_COMMAND;
    descriptor->has_command = true;
    descriptor->command = proto_bytes(bytes);
    return STATUS_OK;
}

Status service_get_info(const Service *service, Arena *arena, Proto__Info **info, Error *error) {
    Proto__Descriptor descriptor;
    TRY(describe_flight(service, arena, &descriptor, error));
    Arena scratch = {.budget = arena->budget};
    GrpcCall *call;
    Status status = call_until_answered(service, &service->client, "GetFlightInfo",
                                        &descriptor.base, &scratch, &call, error);
    status = status ? status : proto_read(call, &proto__info__descriptor, arena, info, error);
    status = status ? status : grpc_await_message(call, error);
    arena_free(&scratch);
    return status;
}

// ---- Endpoints

static bool is_same_server(const FlightLocation *a, const FlightLocation *b) {
    return a->tls == b->tls && strcmp(a->host, b->host) == 0 && strcmp(a->port, b->port) == 0;
}

// Another server gets no credentials, and must be one that the query could have named itself.
static Status connect_elsewhere(const Service *service, const FlightLocation *location,
                                Arena *arena, FlightClient *client, Error *error) {
    Context *context = service->config->context;
    const char *uri;
    TRY_ALLOC(uri = arena_printf(
                  arena, strchr(location->host, ':') ? "%s://[%s]:%s/%.*s" : "%s://%s:%s/%.*s",
                  location->tls ? "grpc+tls" : "grpc", location->host, location->port,
                  STR_ARGS(service->location.path)));
    TRY(access_check(context->access, uri, error));
    if (service->location.tls && !location->tls) {
        return FAIL(error, STATUS_IO, "it is served without TLS");
    }
    TRY(flight_connect(context, location, &service->config->options, arena, client, error));
    client->headers.count = 0;
    client->unwanted = service->client.unwanted;
    return STATUS_OK;
}

static Status get_rows_at(const Service *service, const char *uri, const Proto__Bytes *ticket,
                          Arena *arena, GrpcCall **call, Error *error) {
    FlightLocation location = service->location;
    if (uri && *uri && !str_starts_with(str_from(uri), STR(SAME_CONNECTION))) {
        Status status = flight_parse_location(uri, arena, &location, error);
        TRY(status == STATUS_BAD_QUERY ? STATUS_IO : status);
    }
    if (is_same_server(&location, &service->location)) {
        return call_until_answered(service, &service->client, "DoGet", &ticket->base, arena, call,
                                   error);
    }
    FlightClient client;
    *call = NULL;
    Status status = connect_elsewhere(service, &location, arena, &client, error);
    if (!status) {
        status = call_until_answered(service, &client, "DoGet", &ticket->base, arena, call, error);
    }
    if (status && *call && grpc_code(*call) == GRPC_UNAUTHENTICATED) {
        error_append(error, "; credentials go only to the host and port that the query names");
    }
    return error_prefix(error, status, "at %s:%s", location.host, location.port);
}

Status service_get_rows(const Service *service, const Proto__Endpoint *endpoint, Arena *arena,
                        GrpcCall **call, Error *error) {
    const Proto__Bytes nothing = PROTO__BYTES__INIT;
    const Proto__Bytes *ticket = endpoint->ticket ? endpoint->ticket : &nothing;
    size_t tried = 0;
    Status status;
    do {
        const char *uri = endpoint->n_locations ? endpoint->locations[tried]->uri : NULL;
        status = get_rows_at(service, uri, ticket, arena, call, error);
    } while ((status == STATUS_IO || status == STATUS_DENIED) && ++tried < endpoint->n_locations);
    return status;
}
