// What the HTTP and Flight front ends share: one engine, who may use it, and how much.
#pragma once

#include "base/str.h"
#include "esqlake/esqlake.h"
#include "server/metrics.h"

typedef struct {
    size_t body_bytes;    // of one request
    unsigned connections; // on each listener
    unsigned running;     // queries at a time
    unsigned queued;      // queries that wait for their turn
    uint64_t rows;        // of a result; 0 for any number
    uint64_t query_nanos; // from a query's arrival to its end
    uint64_t idle_nanos;  // for a request to arrive, and for a client to take more of a reply
    uint64_t drain_nanos; // for queries to end after SIGTERM
    size_t async_bytes;   // of all stored results
} Limits;

typedef struct Admission Admission;

typedef struct {
    EsqlakeEngine *engine;
    Limits limits;
    Str token;                   // empty if none is needed
    const char *tls_certificate; // the paths of PEM files; both or neither
    const char *tls_key;
    Admission *admission;
    Metrics metrics;
} Server;

// A protocol on a socket. The main thread makes all these calls.
typedef struct {
    const char *scheme;
    const char *tls_scheme;

    // Takes over a non-blocking socket that already listens, unless it fails.
    Status (*start)(Server *server, int listener, void **state, Error *error);

    // Called many times a second; optional. Returns whether a reply is still on its way.
    bool (*patrol)(void *state);

    // Closes every connection and waits for its threads. All jobs have been cancelled by then.
    void (*stop)(void *state);
} FrontEnd;

extern const FrontEnd http_front_end, flight_front_end;
