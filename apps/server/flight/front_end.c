// Arrow Flight SQL on a socket: who may call, and which method answers.
#include <stdlib.h>

#include "server/flight/bindings.h"
#include "server/flight/methods.h"
#include "server/flight/runs.h"
#include "server/token.h"

enum {
    FRAGMENT_BYTES = 17 << 20, // an action must have room for one, whatever --max-body says
    SCRATCH_BYTES = 1 << 30,   // for what all calls unpack and build
    FAREWELL_SECONDS = 1,
};

typedef struct {
    Server *server;
    Runs *runs;
    Bindings *bindings;
    Budget *budget;
    GrpcServer *grpc;
} Flight;

// Only a browser says where a page came from, and no page has business here.
static GrpcCode screen(void *user, const Options *headers, size_t *max_message, Error *error) {
    Server *server = ((Flight *)user)->server;
    const char *path = options_get(headers, ":path");
    bool is_action = path && strcmp(path, FLIGHT_SERVICE "DoAction") == 0;
    *max_message = MAX(server->limits.body_bytes, is_action ? FRAGMENT_BYTES : 0);
    if (options_get(headers, "origin") || options_get(headers, "sec-fetch-mode")) {
        return FAIL(error, GRPC_PERMISSION_DENIED, "web pages may not use this port");
    }
    EsqlakeError problem;
    Fault fault = token_check(server, options_get(headers, "authorization"), &problem);
    return fault ? FAIL(error, code_of_fault(fault), "%s", problem.message) : GRPC_OK;
}

// A client that has signed in with the token as its password gets it back, to send from now on.
static Status handshake(Request *request) {
    Str token = request->server->token.length ? request->server->token : STR("none");
    const char *bearer;
    TRY_ALLOC(bearer = arena_printf(request->arena, "Bearer %.*s", STR_ARGS(token)));
    TRY(grpc_add_header(request->call, "authorization", str_from(bearer)));
    for (;;) {
        Str greeting;
        arena_reset(request->arena);
        TRY(grpc_read(request->call, request->arena, &greeting, request->error));
        if (!greeting.data) {
            return STATUS_OK;
        }
        TRY(grpc_write(request->call, NULL, 0, request->error));
    }
}

static Status dispatch(Request *request) {
    static const struct {
        const char *path;
        Status (*answer)(Request *request);
    } methods[] = {
        {FLIGHT_SERVICE "Handshake", handshake},
        {FLIGHT_SERVICE "ListFlights", list_flights},
        {FLIGHT_SERVICE "GetFlightInfo", get_flight_info},
        {FLIGHT_SERVICE "PollFlightInfo", poll_flight_info},
        {FLIGHT_SERVICE "GetSchema", get_schema},
        {FLIGHT_SERVICE "DoGet", do_get},
        {FLIGHT_SERVICE "DoPut", do_put},
        {FLIGHT_SERVICE "DoAction", do_action},
        {FLIGHT_SERVICE "ListActions", list_actions},
    };
    const char *path = grpc_header(request->call, ":path");
    for (size_t i = 0; path && i < COUNT_OF(methods); i++) {
        if (strcmp(path, methods[i].path) == 0) {
            return methods[i].answer(request);
        }
    }
    return request_refuse(request, GRPC_UNIMPLEMENTED, "the method [%s] is not supported",
                          path ? path : "");
}

static Status serve(void *user, GrpcCall *call, Error *error) {
    Flight *flight = user;
    Arena arena = {.budget = flight->budget};
    Request request = {.server = flight->server,
                       .runs = flight->runs,
                       .bindings = flight->bindings,
                       .call = call,
                       .arena = &arena,
                       .error = error};
    Status status = dispatch(&request);
    arena_free(&arena);
    return status;
}

static void stop(void *state) {
    Flight *flight = state;
    if (flight->grpc) {
        grpc_server_stop(flight->grpc, FAREWELL_SECONDS);
    }
    runs_destroy(flight->runs);
    bindings_destroy(flight->bindings);
    if (flight->budget) {
        budget_destroy(flight->budget);
    }
    free(flight);
}

static Status start(Server *server, int listener, void **state, Error *error) {
    Flight *flight;
    TRY_ALLOC(flight = malloc(sizeof *flight));
    *flight = (Flight){server, runs_create(server), bindings_create(), budget_create(SCRATCH_BYTES),
                       NULL};
    const Limits *limits = &server->limits;
    GrpcService service = {.listener = listener,
                           .cert_file = server->tls_certificate,
                           .key_file = server->tls_key,
                           .max_connections = limits->connections,
                           .silence_seconds = (unsigned)((limits->idle_nanos - 1) / 1000000000 + 1),
                           .connections = &server->metrics.connections[PROTOCOL_FLIGHT],
                           .bytes_sent = &server->metrics.bytes_sent[PROTOCOL_FLIGHT],
                           .user = flight,
                           .screen = screen,
                           .serve = serve};
    Status status = flight->runs && flight->bindings && flight->budget
                        ? grpc_server_start(&service, &flight->grpc, error)
                        : STATUS_NO_MEMORY;
    if (status) {
        stop(flight);
    } else {
        *state = flight;
    }
    return status;
}

// A reply that is on its way has a job, so the admission knows of it.
static bool patrol(void *state) {
    runs_patrol(((Flight *)state)->runs);
    return false;
}

const FrontEnd flight_front_end = {
    .scheme = "grpc", .tls_scheme = "grpc+tls", .start = start, .patrol = patrol, .stop = stop};
