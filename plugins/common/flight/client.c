#include "common/flight/client.h"

#include <ctype.h>

#include "base/number.h"

enum { DEFAULT_TIMEOUT_SECONDS = 300, MAX_TIMEOUT_SECONDS = 86400, MAX_PORT = 65535 };

static bool split_authority(Str authority, Str *host, Str *port) {
    const char *colon = memrchr(authority.data, ':', authority.length);
    if (!colon) {
        return false;
    }
    *host = str_slice(authority, 0, (size_t)(colon - authority.data));
    *port = str_slice(authority, host->length + 1, authority.length);
    bool bracketed = str_starts_with(*host, STR("[")) && str_ends_with(*host, STR("]"));
    *host = bracketed ? str_slice(*host, 1, host->length - 1) : *host;
    for (size_t i = 0; i < host->length; i++) {
        if (!isalnum((uint8_t)host->data[i]) && !strchr(bracketed ? ":." : "-._", host->data[i])) {
            return false;
        }
    }
    return host->length;
}

Status flight_parse_location(const char *uri, Arena *arena, FlightLocation *location,
                             Error *error) {
    const char *mark = strstr(uri, "://");
    Str scheme = {uri, mark ? (size_t)(mark - uri) : 0};
    location->tls = str_is(scheme, "grpc+tls");
    if (!mark || !(location->tls || str_is(scheme, "grpc") || str_is(scheme, "grpc+tcp"))) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "a Flight location starts with grpc:// or grpc+tls://");
    }
    Str authority = {mark + strlen("://"), strcspn(mark + strlen("://"), "/")};
    Str host, port;
    uint64_t number;
    if (!split_authority(authority, &host, &port) || !parse_uint64(port, &number) || !number ||
        number > MAX_PORT) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "a Flight location names just a host and a port, as in grpc://host:8815");
    }
    char *name;
    TRY_ALLOC(location->host = name = arena_c_string(arena, host));
    for (; *name; name++) {
        *name = (char)tolower(*name);
    }
    TRY_ALLOC(location->port = arena_printf(arena, "%u", (unsigned)number));
    const char *rest = authority.data + authority.length;
    location->path = str_from(rest + (*rest == '/'));
    return STATUS_OK;
}

Status flight_add_header(FlightClient *client, const char *name, const char *value, Arena *arena,
                         Error *error) {
    TRY_ALLOC(value);
    for (const char *at = value; *at; at++) {
        if (*at < ' ' || *at > '~') {
            return FAIL(error, STATUS_BAD_QUERY, "the header [%s] can hold only printable ASCII",
                        name);
        }
    }
    return LIST_PUSH(arena, &client->headers, (Option){name, value});
}

Status flight_connect(Context *context, const FlightLocation *location, const Options *options,
                      Arena *arena, FlightClient *client, Error *error) {
    *client = (FlightClient){.context = context};
    int64_t timeout = DEFAULT_TIMEOUT_SECONDS;
    TRY(options_integer(options, "request_timeout", 1, MAX_TIMEOUT_SECONDS, &timeout, error));
    const char *token = options_get(options, "token");
    if (token) {
        TRY(flight_add_header(client, "authorization", arena_printf(arena, "Bearer %s", token),
                              arena, error));
    }
    GrpcTarget target = {.host = location->host,
                         .port = location->port,
                         .tls = location->tls,
                         .ca_file = options_get(options, "ca_file"),
                         .budget = context->budget,
                         .cancelled = &context->cancelled,
                         .silence_seconds = (unsigned)timeout};
    return grpc_channel_open(&target, arena, &client->channel, error);
}

static void release_call(void *call) {
    grpc_call_release(call);
}

Status flight_call(const FlightClient *client, const char *method, const ProtobufCMessage *request,
                   Arena *arena, GrpcCall **call) {
    const char *path;
    Str bytes;
    TRY_ALLOC(path = arena_printf(arena, FLIGHT_SERVICE "%s", method));
    TRY(proto_pack(request, arena, &bytes));
    TRY(grpc_call_start(client->channel, path, &client->headers, bytes, call));
    grpc_call_wait_unless(*call, client->unwanted);
    context_count(client->context, COUNTER_REQUESTS, 1);
    return arena_defer(arena, release_call, *call);
}
