// The Flight service that a query names: signing in, asking for a flight, and reaching endpoints.
#pragma once

#include "common/flight/client.h"
#include "esqlake/plugin.h"

#define SERVICE_OPTIONS FLIGHT_OPTIONS, "username", "password", "max_retries", "command", "sql"

typedef struct {
    const SourceConfig *config;
    FlightLocation location;
    FlightClient client;
    int64_t max_retries;
} Service;

// It is closed with the arena.
MUST_USE Status service_open(Service *service, const SourceConfig *config, const char *uri,
                             Arena *arena, Error *error);

MUST_USE Status service_get_info(const Service *service, Arena *arena, Proto__Info **info,
                                 Error *error);

// Gives a DoGet that has begun to answer, at the first of the endpoint's locations that does. It is
// released with the arena. Thread-safe.
MUST_USE Status service_get_rows(const Service *service, const Proto__Endpoint *endpoint,
                                 Arena *arena, GrpcCall **call, Error *error);
