// gRPC over HTTP/2, for clients and servers alike. Each connection has a thread that keeps it
// moving, and each call is used through blocking functions from a thread of its own. A call holds
// at most a message and two flow-control windows, however slowly either end reads.
#pragma once

#include <stdatomic.h>

#include "base/options.h"

typedef enum {
    GRPC_OK,
    GRPC_CANCELLED,
    GRPC_UNKNOWN,
    GRPC_INVALID_ARGUMENT,
    GRPC_DEADLINE_EXCEEDED,
    GRPC_NOT_FOUND,
    GRPC_ALREADY_EXISTS,
    GRPC_PERMISSION_DENIED,
    GRPC_RESOURCE_EXHAUSTED,
    GRPC_FAILED_PRECONDITION,
    GRPC_ABORTED,
    GRPC_OUT_OF_RANGE,
    GRPC_UNIMPLEMENTED,
    GRPC_INTERNAL,
    GRPC_UNAVAILABLE,
    GRPC_DATA_LOSS,
    GRPC_UNAUTHENTICATED,
} GrpcCode;

// ---- Calls

typedef struct GrpcCall GrpcCall;

// Waits for the peer's next message, which lasts as long as the arena and ends on a 16-byte
// boundary. Its data is NULL once the peer has finished well; any other end is a failure.
MUST_USE Status grpc_read(GrpcCall *call, Arena *arena, Str *message, Error *error);

// Waits and fails as grpc_read() would, but leaves the message.
MUST_USE Status grpc_await_message(GrpcCall *call, Error *error);

// Whether grpc_read() would return at once. It waits some 20 ms for that to be so.
bool grpc_poll(GrpcCall *call);

// A server's next message, made of pieces. Large ones go to the socket from where they lie, so this
// waits until they have left.
MUST_USE Status grpc_write(GrpcCall *call, const Str *pieces, size_t count, Error *error);

// A header or trailer that has come from the peer, or NULL. Names are in lower case.
const char *grpc_header(GrpcCall *call, const char *name);

// A server's header; or its trailer, after its first message. The value is printable ASCII.
MUST_USE Status grpc_add_header(GrpcCall *call, const char *name, Str value);

// Makes any text printable ASCII, by percent-encoding. NULL when memory runs out.
char *grpc_escape(Str text, Arena *arena);

// Fails the call, unless it has failed already, and wakes its user. Safe in any thread.
void grpc_abort(GrpcCall *call, GrpcCode code, const char *message);

// The same, but only if it is waiting in grpc_write().
void grpc_abort_write(GrpcCall *call, GrpcCode code, const char *message);

// Has `notify(argument)` called when the call fails, as when the peer leaves or its deadline
// passes; at once if it has. It must be quick and leave the call alone. NULL withdraws it.
void grpc_on_failure(GrpcCall *call, void (*notify)(void *), void *argument);

// Why the call has failed, or GRPC_OK.
GrpcCode grpc_code(GrpcCall *call);

// ---- Clients

typedef struct GrpcChannel GrpcChannel;

// What it points to outlives the channel.
typedef struct {
    const char *host;
    const char *port;
    bool tls;
    const char *ca_file; // in place of the system's
    Budget *budget;
    const atomic_bool *cancelled; // ends every wait with STATUS_CANCELLED
    unsigned silence_seconds;     // a call fails after this long without a byte; 0 is never
} GrpcTarget;

// Connects when a call needs it, and keeps idle connections for later calls. Thread-safe. It is
// closed with the arena, by when its calls must have been released.
MUST_USE Status grpc_channel_open(const GrpcTarget *target, Arena *arena, GrpcChannel **channel,
                                  Error *error);

// Starts a call with its one request, which is copied. Failing to connect fails the call's first
// read, with GRPC_UNAVAILABLE.
MUST_USE Status grpc_call_start(GrpcChannel *channel, const char *method, const Options *headers,
                                Str request, GrpcCall **call);

// Has waiting fail with STATUS_ENOUGH once the flag, which may be NULL, is raised.
void grpc_call_wait_unless(GrpcCall *call, const atomic_bool *unwanted);

// Cancels the call, if it still runs.
void grpc_call_release(GrpcCall *call);

// ---- Servers

typedef struct GrpcServer GrpcServer;

typedef struct {
    int listener;          // non-blocking; it becomes the server's, once that has started
    const char *cert_file; // both or neither
    const char *key_file;
    size_t max_connections;
    unsigned silence_seconds;      // for a client to send a whole message, or take more of a reply
    _Atomic uint64_t *connections; // two counters to keep
    _Atomic uint64_t *bytes_sent;
    void *user;

    // Judges a call by its headers, before any of its messages is kept, and says how long those may
    // be. It must be quick.
    GrpcCode (*screen)(void *user, const Options *headers, size_t *max_message, Error *error);

    // Answers a call, on a thread of its own. The method is in the header ":path". Unless the call
    // was aborted, the client gets the message of a failure under the nearest code.
    Status (*serve)(void *user, GrpcCall *call, Error *error);
} GrpcService;

MUST_USE Status grpc_server_start(const GrpcService *service, GrpcServer **server, Error *error);

// Takes no further calls, fails those that still run after `patience` seconds, and frees the
// server.
void grpc_server_stop(GrpcServer *server, unsigned patience);
