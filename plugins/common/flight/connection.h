// What the client and the server share behind grpc.h: an HTTP/2 session, and the calls on it.
// All of a connection and its calls is under its one lock, which the functions here expect to be
// held unless they say otherwise. Nothing blocks while it is.
#pragma once

#include <nghttp2/nghttp2.h>
#include <pthread.h>

#include "common/flight/grpc.h"
#include "common/flight/transport.h"

// Before each message: a flag for compression, and a big-endian length.
enum { MESSAGE_PREFIX_BYTES = 5, MAX_CALLS_PER_CONNECTION = 100 };

typedef struct Connection Connection;

typedef struct Message Message;
struct Message {
    Message *next;
    char *data;
    size_t length;
};

// Messages on their way from the peer.
typedef struct {
    uint8_t prefix[MESSAGE_PREFIX_BYTES];
    size_t prefix_filled;
    Message *partial;
    size_t partial_filled;
    Message *first;
    Message *last;
    size_t max_message;
    size_t queued;         // bytes of whole messages
    size_t unacknowledged; // bytes that the peer may not yet replace
    bool ended;
} Inbox;

// The message on its way to the peer.
typedef struct {
    uint8_t prefix[MESSAGE_PREFIX_BYTES];
    Buffer pieces; // of Str
    size_t next_piece;
    size_t unsent;
    bool lent; // the transport's queue points into the pieces
} Outbox;

struct GrpcCall {
    Connection *connection;
    GrpcCall *next;
    int32_t stream;
    pthread_cond_t changed;
    Arena arena;

    Options received;
    size_t header_bytes;
    Options to_send;
    bool headers_came;
    bool headers_left;
    bool closed; // the stream is gone

    Inbox inbox;
    Outbox outbox;
    uint64_t deadline;   // by monotonic_nanos(); or zero
    uint64_t last_moved; // likewise

    const atomic_bool *unwanted; // only its user's thread touches this
    GrpcCode code;
    Status failure;
    Error error;
    void (*notify)(void *);
    void *notify_argument;
};

// How an end behaves.
typedef struct {
    bool is_server;
    Budget *budget;
    size_t window;
    unsigned silence_seconds;     // how long a call waits for the peer to move; 0 is for ever
    _Atomic uint64_t *bytes_sent; // a server's
    const atomic_bool *cancelled;

    // The peer has sent a whole block of headers, or ended its side.
    void (*on_headers)(GrpcCall *call);
    void (*on_end)(GrpcCall *call);
} Role;

struct Connection {
    const Role *role;
    Connection *next; // in a list of its owner's
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t emptied;
    int alarm; // wakes the thread
    bool polls_output;
    Transport transport;
    nghttp2_session *session;

    GrpcCall *calls;
    size_t call_count;
    uint64_t idle_since;
    uint64_t idle_limit; // in nanoseconds, or zero
    bool dead;
};

// ---- connection.c

// These three take no lock. The first takes the socket, even on failure.
MUST_USE Status connection_create(const Role *role, int socket, Connection **connection,
                                  Error *error);
void connection_free(Connection *connection);

// Moves bytes until the connection dies.
void connection_run(Connection *connection);

// Sends what can be sent now, and leaves the rest to the connection's thread.
void connection_flush(Connection *connection);

// Fails every call that is not complete.
void connection_kill(Connection *connection, Status status, const char *reason);

// ---- frames.c

MUST_USE Status session_open(Connection *connection);

// The source of DATA frames for a call's outbox.
extern const nghttp2_data_provider outbox_provider;

// Points into the headers. NULL when memory runs out.
nghttp2_nv *header_block(const Options *headers, Arena *arena);

// ---- call.c

// NULL when memory runs out.
GrpcCall *call_create(Connection *connection, int32_t stream);

// Resets the stream first, unless it has ended or `ends_well`.
void call_destroy(GrpcCall *call, bool ends_well);

void call_fail(GrpcCall *call, Status status, GrpcCode code, const char *format, ...)
    PRINTF_LIKE(4);
void call_take_bytes(GrpcCall *call, Str bytes);
MUST_USE Status call_load_outbox(GrpcCall *call, const Str *pieces, size_t count);

// The server's headers or trailers, with those that were added to the call.
MUST_USE Status call_send_headers(GrpcCall *call, bool ends_stream);
