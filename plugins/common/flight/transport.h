// A non-blocking socket, with or without TLS, and the queue of bytes that wait to enter it.
// One thread at a time.
#pragma once

#include <openssl/ssl.h>
#include <stdatomic.h>

#include "base/buffer.h"
#include "base/calendar.h"

typedef struct {
    int socket;
    SSL *tls;

    Buffer stretches; // the queue
    Buffer copies;    // the bytes of those stretches that are not borrowed
    Buffer plain;     // what is still to be encrypted
    size_t next_stretch;
    size_t queued; // bytes
    int low_water; // above 0 while poll() is told to wait for many bytes
} Transport;

// How long a step of setting up may wait.
typedef struct {
    uint64_t deadline; // by monotonic_nanos()
    const atomic_bool *cancelled;
} Patience;

// Both offer HTTP/2 alone. A client verifies its servers.
MUST_USE Status tls_for_client(const char *ca_file, SSL_CTX **context, Error *error);
MUST_USE Status tls_for_server(const char *cert_file, const char *key_file, SSL_CTX **context,
                               Error *error);

// `socket` is an accepted one, or -1 before transport_connect().
Transport transport_make(int socket, Budget *budget);
void transport_close(Transport *transport);

MUST_USE Status transport_connect(Transport *transport, const char *host, const char *port,
                                  Patience patience, Error *error);

// A client names the host that it expects; a server gives NULL.
MUST_USE Status transport_start_tls(Transport *transport, SSL_CTX *context, const char *host,
                                    Patience patience, Error *error);

// Takes what has arrived, which may be nothing. The end of the input is a failure.
MUST_USE Status transport_receive(Transport *transport, char *bytes, size_t capacity, size_t *size,
                                  Error *error);

// Says that this much is sure to come, so poll() need not report less.
void transport_expect(Transport *transport, size_t bytes);

MUST_USE Status transport_queue_copy(Transport *transport, Str bytes);

// The bytes must stay as they are until the queue is empty, or transport_stop_borrowing().
MUST_USE Status transport_queue_borrowed(Transport *transport, Str bytes);
MUST_USE Status transport_stop_borrowing(Transport *transport);

// Sends as much of the queue as the socket takes.
MUST_USE Status transport_send(Transport *transport, Error *error);

// Closing with input unread would reset the connection, and could cost the peer our last bytes. So
// this ends the output, and waits for the peer to end its own.
void transport_linger(Transport *transport, Patience patience);
