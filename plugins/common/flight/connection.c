#include "common/flight/connection.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "base/parallel.h"

enum {
    RECEIVE_BYTES = 256 << 10, // stays in the cache on its way to a message
    BURST_BYTES = 1 << 20,
    TICK_MILLIS = 1000,
    TRICKLE_MILLIS = 50, // for what stays below the socket's low-water mark
};

Status connection_create(const Role *role, int socket, Connection **created, Error *error) {
    Transport transport = transport_make(socket, role->budget);
    Connection *connection = malloc(sizeof *connection);
    if (!connection) {
        transport_close(&transport);
        return STATUS_NO_MEMORY;
    }
    *connection = (Connection){.role = role,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .emptied = PTHREAD_COND_INITIALIZER,
                               .alarm = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC),
                               .transport = transport,
                               .idle_since = monotonic_nanos()};
    Status status = connection->alarm < 0 ? FAIL(error, STATUS_IO, "too many files are open")
                                          : session_open(connection);
    if (status) {
        connection_free(connection);
    } else {
        *created = connection;
    }
    return status;
}

void connection_free(Connection *connection) {
    nghttp2_session_del(connection->session);
    transport_close(&connection->transport);
    if (connection->alarm >= 0) {
        close(connection->alarm);
    }
    pthread_cond_destroy(&connection->emptied);
    pthread_mutex_destroy(&connection->lock);
    free(connection);
}

void connection_kill(Connection *connection, Status status, const char *reason) {
    connection->dead = true;
    for (GrpcCall *call = connection->calls; call; call = call->next) {
        call->closed = true;
        call->outbox.lent = false;
        if (connection->role->is_server || !call->inbox.ended) {
            call_fail(call, status, GRPC_UNAVAILABLE, "%s", reason);
        }
    }
    eventfd_write(connection->alarm, 1);
}

static Status check_protocol(const Connection *connection, ssize_t result, Error *error) {
    if (result >= 0) {
        return STATUS_OK;
    }
    return result == NGHTTP2_ERR_NOMEM || result == NGHTTP2_ERR_CALLBACK_FAILURE
               ? STATUS_NO_MEMORY
               : FAIL(error, STATUS_IO, "the %s broke the rules of HTTP/2: %s",
                      connection->role->is_server ? "client" : "server",
                      nghttp2_strerror((int)result));
}

static void return_loans(Connection *connection) {
    for (GrpcCall *call = connection->calls; call; call = call->next) {
        if (call->outbox.lent) {
            call->outbox.lent = false;
            call->last_moved = monotonic_nanos();
            if (!call->outbox.unsent) {
                pthread_cond_signal(&call->changed);
            }
        }
    }
}

// DATA frames enter the queue by a callback; the others come back from the library.
static Status gather_frames(Connection *connection, Error *error) {
    Transport *transport = &connection->transport;
    for (size_t before = SIZE_MAX;
         before != transport->queued && transport->queued < BURST_BYTES;) {
        before = transport->queued;
        const uint8_t *frame;
        ssize_t size = nghttp2_session_mem_send(connection->session, &frame);
        TRY(check_protocol(connection, size, error));
        TRY(size ? transport_queue_copy(transport, (Str){(const char *)frame, (size_t)size})
                 : STATUS_OK);
    }
    return STATUS_OK;
}

static Status send_frames(Connection *connection, Error *error) {
    Transport *transport = &connection->transport;
    do {
        TRY(transport_send(transport, error));
        if (transport->queued) {
            return STATUS_OK;
        }
        return_loans(connection);
        TRY(gather_frames(connection, error));
    } while (transport->queued);
    return STATUS_OK;
}

static void check(Connection *connection, Status status, const Error *error) {
    if (status) {
        connection_kill(connection, status, status == STATUS_IO ? error->message : "out of memory");
    }
}

static bool has_finished(const Connection *connection) {
    return !connection->transport.queued && !nghttp2_session_want_read(connection->session) &&
           !nghttp2_session_want_write(connection->session);
}

void connection_flush(Connection *connection) {
    if (connection->dead) {
        return;
    }
    Error error;
    check(connection, send_frames(connection, &error), &error);
    if (!connection->dead && has_finished(connection)) {
        connection_kill(connection, STATUS_IO, "the peer left, or does not speak HTTP/2");
    } else if (connection->transport.queued && !connection->polls_output) {
        connection->polls_output = true;
        eventfd_write(connection->alarm, 1);
    }
}

static Status receive_frames(Connection *connection, char *bytes, Error *error) {
    size_t size;
    TRY(transport_receive(&connection->transport, bytes, RECEIVE_BYTES, &size, error));
    return check_protocol(
        connection, nghttp2_session_mem_recv(connection->session, (uint8_t *)bytes, size), error);
}

// Returns the milliseconds until it should be called again.
static int watch_clocks(Connection *connection) {
    uint64_t now = monotonic_nanos();
    uint64_t pause = (uint64_t)TICK_MILLIS * NANOS_PER_MILLI;
    bool busy = false;
    for (GrpcCall *call = connection->calls; call; call = call->next) {
        busy |= call->headers_came;
        if (call->deadline > now) {
            pause = MIN(pause, call->deadline - now);
        } else if (call->deadline) {
            call_fail(call, STATUS_IO, GRPC_DEADLINE_EXCEEDED, "the call's deadline has passed");
        }
    }
    uint64_t idle = busy || !connection->idle_limit ? 0 : now - connection->idle_since;
    if (idle > connection->idle_limit) {
        nghttp2_session_terminate_session(connection->session, NGHTTP2_NO_ERROR);
        connection_flush(connection);
        connection_kill(connection, STATUS_IO, "the connection was idle");
    }
    return (int)(pause / NANOS_PER_MILLI) + 1;
}

// The rest of the message that a client is receiving, as far as the window surely lets it come.
// Waking for each packet of it would cost both ends a good part of their time.
static size_t bytes_awaited(const Connection *connection) {
    const Inbox *inbox = connection->calls ? &connection->calls->inbox : NULL;
    if (connection->role->is_server || !inbox || !inbox->partial || inbox->unacknowledged) {
        return 0;
    }
    return MIN(inbox->partial->length - inbox->partial_filled, connection->role->window / 4);
}

void connection_run(Connection *connection) {
    char *bytes = malloc(RECEIVE_BYTES);
    Error error;
    pthread_mutex_lock(&connection->lock);
    check(connection, bytes ? STATUS_OK : STATUS_NO_MEMORY, &error);
    while (!connection->dead) {
        connection->polls_output = true; // so that flushing sounds no alarm
        connection_flush(connection);
        int pause = watch_clocks(connection);
        connection->polls_output = connection->transport.queued;
        transport_expect(&connection->transport, bytes_awaited(connection));
        pause = connection->transport.low_water ? MIN(pause, TRICKLE_MILLIS) : pause;
        struct pollfd waits[] = {
            {connection->transport.socket, POLLIN | (connection->polls_output ? POLLOUT : 0), 0},
            {connection->alarm, POLLIN, 0}};
        pthread_mutex_unlock(&connection->lock);
        bool timed_out = poll(waits, COUNT_OF(waits), pause) == 0;
        if (waits[1].revents) {
            eventfd_read(connection->alarm, &(eventfd_t){0});
        }
        pthread_mutex_lock(&connection->lock);
        if ((waits[0].revents & ~POLLOUT || timed_out) && !connection->dead) {
            check(connection, receive_frames(connection, bytes, &error), &error);
        }
    }
    pthread_mutex_unlock(&connection->lock);
    free(bytes);
}
