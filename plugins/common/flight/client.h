// A client of one Arrow Flight service, for one query. Thread-safe.
#pragma once

#include "base/context.h"
#include "common/flight/messages.h"

// The options that flight_connect() reads, for a plugin's own list.
#define FLIGHT_OPTIONS "token", "ca_file", "request_timeout"

// grpc://host:port/path, also with grpc+tcp or grpc+tls.
typedef struct {
    bool tls;
    const char *host; // in lower case, without brackets
    const char *port;
    Str path; // after the slash
} FlightLocation;

MUST_USE Status flight_parse_location(const char *uri, Arena *arena, FlightLocation *location,
                                      Error *error);

typedef struct {
    Context *context;
    GrpcChannel *channel;
    Options headers;             // of every call
    const atomic_bool *unwanted; // for grpc_call_wait_unless()
} FlightClient;

// It connects at its first call, and is closed with the arena, by when its calls must have been
// released. The location and the options outlive it.
MUST_USE Status flight_connect(Context *context, const FlightLocation *location,
                               const Options *options, Arena *arena, FlightClient *client,
                               Error *error);

// Adds a header to all later calls. The message of a failure does not hold the value.
MUST_USE Status flight_add_header(FlightClient *client, const char *name, const char *value,
                                  Arena *arena, Error *error);

// Starts a call of a method such as "DoGet", whose request is PROTO_BYTES(ticket). The call is
// released with the arena.
MUST_USE Status flight_call(const FlightClient *client, const char *method,
                            const ProtobufCMessage *request, Arena *arena, GrpcCall **call);
