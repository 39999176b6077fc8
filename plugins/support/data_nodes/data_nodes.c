// Carries fragments to `esqlake serve` processes. A fragment is the body of an Arrow Flight action,
// and the bodies of its results, one after another, are the reply.
#include "base/data_nodes_module.h"

#include <inttypes.h>
#include <stdio.h>

#include "common/flight/client.h"

static Status pass_on_reply(GrpcCall *stream, EsqlakeCall *call, Arena *scratch, Error *error) {
    Str piece = STR_EMPTY;
    for (bool has_ended = false; !has_ended && call->receive(call, piece.data, piece.length);) {
        piece = STR_EMPTY;
        arena_reset(scratch);
        TRY(grpc_poll(stream) ? proto_read_bytes(stream, scratch, &piece, &has_ended, error)
                              : STATUS_OK);
    }
    return STATUS_OK;
}

static void run(void *clients, EsqlakeCall *call) {
    const FlightClient *client = (const FlightClient *)clients + call->node;
    Arena arena = {.budget = client->context->budget}, scratch = arena;
    Proto__Typed action = {PROTO_BASE(proto__typed), .type = (char *)"esqlake.fragment",
                           .has_body = true,
                           .body = proto_bytes((Str){call->fragment.data, call->fragment.size})};
    GrpcCall *stream;
    Error error = {0};
    Status status = flight_call(client, "DoAction", &action.base, &arena, &stream);
    status = status ? status : pass_on_reply(stream, call, &scratch, &error);
    (void)snprintf(call->failure, sizeof call->failure, "%.500s", error.message);
    call->is_out_of_memory = status == STATUS_NO_MEMORY;
    arena_free(&scratch);
    arena_free(&arena);
}

static Status open_cluster(Context *context, const Options *given, int64_t timeout_millis,
                           Arena *arena, EsqlakeCluster *cluster, Error *error) {
    size_t count = 0;
    while (cluster->nodes[count]) {
        count++;
    }
    Options *options;
    FlightLocation *locations;
    FlightClient *clients;
    const char *seconds;
    TRY_ALLOC(options = ARENA_NEW(arena, Options));
    TRY_ALLOC(locations = ARENA_ZEROED(arena, FlightLocation, count));
    TRY_ALLOC(clients = ARENA_ZEROED(arena, FlightClient, count));
    TRY_ALLOC(seconds = arena_printf(arena, "%" PRId64, (timeout_millis + 999) / 1000));
    TRY(LIST_APPEND(arena, options, given));
    TRY(LIST_PUSH(arena, options, (Option){"request_timeout", seconds}));
    for (size_t i = 0; i < count; i++) {
        TRY(error_prefix(error,
                         flight_parse_location(cluster->nodes[i], arena, &locations[i], error),
                         "%s", cluster->nodes[i]));
        TRY(flight_connect(context, &locations[i], options, arena, &clients[i], error));
    }
    cluster->run = run;
    cluster->user = clients;
    return STATUS_OK;
}

__attribute__((visibility("default"))) const DataNodesModule esqlake_data_nodes = {open_cluster};
