#include "common/flight/transport.h"

#include <errno.h>
#include <netdb.h>
#include <netinet/tcp.h>
#include <openssl/err.h>
#include <openssl/x509v3.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/parallel.h"

enum {
    LEAST_BORROWED = 1024, // shorter bytes are cheaper to copy than to list
    STRETCHES_PER_SEND = 256,
    TLS_RECORD_BYTES = 16 << 10,
    LOW_WATER_STEP = 64 << 10,
    CANCEL_CHECK_MILLIS = 20,
    LOCAL_SEND_BUFFER_BYTES = 600 << 10,
};

#define ALPN_H2 ((const unsigned char *)"\x02h2")
enum { ALPN_H2_BYTES = 3 };

typedef struct {
    const char *borrowed; // or NULL, for bytes among the copies
    size_t offset;
    size_t length;
} Stretch;

static bool peer_is_loopback(int socket) {
    union {
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } peer = {0};
    getpeername(socket, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    return peer.v4.sin_family == AF_INET
               ? ntohl(peer.v4.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET
               : peer.v6.sin6_family == AF_INET6 && IN6_IS_ADDR_LOOPBACK(&peer.v6.sin6_addr);
}

Transport transport_make(int socket, Budget *budget) {
    Buffer empty = {.budget = budget};
    if (socket >= 0) {
        setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
        setsockopt(socket, SOL_SOCKET, SO_KEEPALIVE, &(int){1}, sizeof(int));
        setsockopt(socket, IPPROTO_TCP, TCP_KEEPIDLE, &(int){60}, sizeof(int));
        setsockopt(socket, IPPROTO_TCP, TCP_KEEPINTVL, &(int){10}, sizeof(int));
    }
    // With no latency to cover, a short queue is faster: its bytes are still cached when read.
    if (socket >= 0 && peer_is_loopback(socket)) {
        setsockopt(socket, SOL_SOCKET, SO_SNDBUF, &(int){LOCAL_SEND_BUFFER_BYTES}, sizeof(int));
    }
    return (Transport){.socket = socket, .stretches = empty, .copies = empty, .plain = empty};
}

void transport_close(Transport *transport) {
    SSL_free(transport->tls);
    if (transport->socket >= 0) {
        close(transport->socket);
    }
    buffer_free(&transport->stretches);
    buffer_free(&transport->copies);
    buffer_free(&transport->plain);
    *transport = transport_make(-1, transport->copies.budget);
}

static Status fail_system(Error *error, int number) {
    char text[128];
    return FAIL(error, STATUS_IO, "%s", strerror_r(number, text, sizeof text));
}

static Status fail_tls(Error *error, const char *what) {
    unsigned long code = ERR_peek_error();
    const char *reason = ERR_reason_error_string(code);
    ERR_clear_error();
    if (ERR_SYSTEM_ERROR(code)) {
        return error_prefix(error, fail_system(error, ERR_GET_REASON(code)), "%s", what);
    }
    return FAIL(error, STATUS_IO, "%s: %s", what, reason ? reason : "the connection was closed");
}

static Status await(int socket, short events, Patience patience, Error *error) {
    while (!*patience.cancelled) {
        if (monotonic_nanos() >= patience.deadline) {
            return fail_system(error, ETIMEDOUT);
        }
        if (poll(&(struct pollfd){socket, events, 0}, 1, CANCEL_CHECK_MILLIS) > 0) {
            return STATUS_OK;
        }
    }
    return STATUS_CANCELLED;
}

// ---- Sending

static Stretch *stretches_of(const Transport *transport, size_t *count) {
    *count = transport->stretches.length / sizeof(Stretch);
    return (Stretch *)transport->stretches.data;
}

static Status queue_raw_copy(Transport *transport, Str bytes) {
    size_t count;
    Stretch *stretches = stretches_of(transport, &count);
    Stretch *last = count ? &stretches[count - 1] : NULL;
    Stretch added = {NULL, transport->copies.length, bytes.length};
    TRY(buffer_append_str(&transport->copies, bytes));
    transport->queued += bytes.length;
    if (count && !last->borrowed && last->offset + last->length == added.offset) {
        last->length += bytes.length;
        return STATUS_OK;
    }
    return buffer_append(&transport->stretches, &added, sizeof added);
}

Status transport_queue_copy(Transport *transport, Str bytes) {
    if (!transport->tls) {
        return bytes.length ? queue_raw_copy(transport, bytes) : STATUS_OK;
    }
    transport->queued += bytes.length;
    return buffer_append_str(&transport->plain, bytes);
}

Status transport_queue_borrowed(Transport *transport, Str bytes) {
    if (transport->tls || bytes.length < LEAST_BORROWED) {
        return transport_queue_copy(transport, bytes);
    }
    transport->queued += bytes.length;
    return buffer_append(&transport->stretches, &(Stretch){bytes.data, 0, bytes.length},
                         sizeof(Stretch));
}

Status transport_stop_borrowing(Transport *transport) {
    size_t count;
    Stretch *stretches = stretches_of(transport, &count);
    for (Stretch *at = stretches + transport->next_stretch; at < stretches + count; at++) {
        if (at->borrowed) {
            size_t offset = transport->copies.length;
            TRY(buffer_append(&transport->copies, at->borrowed + at->offset, at->length));
            *at = (Stretch){NULL, offset, at->length};
        }
    }
    return STATUS_OK;
}

// TLS writes to memory, so it never waits for the socket and never raises SIGPIPE.
static Status encrypt(Transport *transport, Error *error) {
    Buffer *plain = &transport->plain;
    size_t written;
    if (plain->length && !SSL_write_ex(transport->tls, plain->data, plain->length, &written)) {
        return fail_tls(error, "TLS");
    }
    transport->queued -= plain->length;
    plain->length = 0;
    BIO *records = SSL_get_wbio(transport->tls);
    char *bytes;
    long size = BIO_get_mem_data(records, &bytes);
    if (size > 0) {
        TRY(queue_raw_copy(transport, (Str){bytes, (size_t)size}));
        (void)BIO_reset(records);
    }
    return STATUS_OK;
}

static void forget_sent(Transport *transport, Stretch *stretches, size_t sent) {
    transport->queued -= sent;
    while (sent) {
        Stretch *stretch = &stretches[transport->next_stretch];
        size_t step = MIN(sent, stretch->length);
        stretch->offset += step;
        stretch->length -= step;
        sent -= step;
        transport->next_stretch += !stretch->length;
    }
}

Status transport_send(Transport *transport, Error *error) {
    TRY(transport->tls ? encrypt(transport, error) : STATUS_OK);
    size_t count;
    Stretch *stretches = stretches_of(transport, &count);
    while (transport->queued) {
        struct iovec parts[STRETCHES_PER_SEND];
        struct msghdr message = {
            .msg_iov = parts, .msg_iovlen = MIN(count - transport->next_stretch, COUNT_OF(parts))};
        for (size_t i = 0; i < message.msg_iovlen; i++) {
            Stretch stretch = stretches[transport->next_stretch + i];
            const char *base = stretch.borrowed ? stretch.borrowed : transport->copies.data;
            parts[i] = (struct iovec){(void *)(base + stretch.offset), stretch.length};
        }
        ssize_t sent = sendmsg(transport->socket, &message, MSG_NOSIGNAL);
        if (sent < 0) {
            return errno == EAGAIN || errno == EINTR ? STATUS_OK : fail_system(error, errno);
        }
        forget_sent(transport, stretches, (size_t)sent);
    }
    transport->stretches.length = transport->copies.length = transport->next_stretch = 0;
    return STATUS_OK;
}

// ---- Receiving

// Only whole records are taken, so that nothing waits inside the library where poll() is blind.
static Status decrypt(Transport *transport, char *bytes, size_t capacity, size_t *size,
                      Error *error) {
    for (size_t step; capacity - *size >= TLS_RECORD_BYTES; *size += step) {
        if (!SSL_read_ex(transport->tls, bytes + *size, capacity - *size, &step)) {
            bool waits = SSL_get_error(transport->tls, 0) == SSL_ERROR_WANT_READ;
            Status status = waits ? STATUS_OK : fail_tls(error, "TLS");
            return *size ? STATUS_OK : status;
        }
    }
    return STATUS_OK;
}

Status transport_receive(Transport *transport, char *bytes, size_t capacity, size_t *size,
                         Error *error) {
    *size = 0;
    if (transport->tls) {
        return decrypt(transport, bytes, capacity, size, error);
    }
    ssize_t got = recv(transport->socket, bytes, capacity, 0);
    if (got < 0) {
        return errno == EAGAIN || errno == EINTR ? STATUS_OK : fail_system(error, errno);
    }
    *size = (size_t)got;
    return got ? STATUS_OK : FAIL(error, STATUS_IO, "the connection was closed");
}

void transport_expect(Transport *transport, size_t bytes) {
    // TLS may hold a part of those bytes already.
    int steps = (int)((bytes - MIN(bytes, 2 * TLS_RECORD_BYTES)) / LOW_WATER_STEP);
    if (steps != transport->low_water) {
        transport->low_water = steps;
        setsockopt(transport->socket, SOL_SOCKET, SO_RCVLOWAT,
                   &(int){MAX(steps * LOW_WATER_STEP, 1)}, sizeof(int));
    }
}

void transport_linger(Transport *transport, Patience patience) {
    char unwanted[4096];
    Error error;
    shutdown(transport->socket, SHUT_WR);
    while (!await(transport->socket, POLLIN, patience, &error) &&
           recv(transport->socket, unwanted, sizeof unwanted, 0) > 0) {
    }
}

// ---- Connecting

static Status connect_to(Transport *transport, const struct addrinfo *address, Patience patience,
                         Error *error) {
    transport_close(transport);
    int opened = socket(address->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    *transport = transport_make(opened, transport->copies.budget);
    if (opened < 0 ||
        (connect(opened, address->ai_addr, address->ai_addrlen) && errno != EINPROGRESS)) {
        return fail_system(error, errno);
    }
    TRY(await(opened, POLLOUT, patience, error));
    int number = 0;
    getsockopt(opened, SOL_SOCKET, SO_ERROR, &number, &(socklen_t){sizeof number});
    return number ? fail_system(error, number) : STATUS_OK;
}

Status transport_connect(Transport *transport, const char *host, const char *port,
                         Patience patience, Error *error) {
    struct addrinfo *addresses;
    int problem =
        getaddrinfo(host, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &addresses);
    if (problem) {
        return FAIL(error, STATUS_IO, "%s", gai_strerror(problem));
    }
    Status status = STATUS_IO;
    for (struct addrinfo *at = addresses; at && status == STATUS_IO; at = at->ai_next) {
        // An address that never answers must leave time for the next.
        Patience share = patience;
        uint64_t now = monotonic_nanos();
        share.deadline -= at->ai_next && share.deadline > now ? (share.deadline - now) / 2 : 0;
        status = connect_to(transport, at, share, error);
    }
    freeaddrinfo(addresses);
    return status;
}

static Status new_tls_context(const SSL_METHOD *method, SSL_CTX **context) {
    TRY_ALLOC(*context = SSL_CTX_new(method));
    SSL_CTX_set_min_proto_version(*context, TLS1_2_VERSION);
    SSL_CTX_set_options(*context, SSL_OP_NO_RENEGOTIATION);
    return STATUS_OK;
}

Status tls_for_client(const char *ca_file, SSL_CTX **context, Error *error) {
    TRY(new_tls_context(TLS_client_method(), context));
    SSL_CTX_set_verify(*context, SSL_VERIFY_PEER, NULL);
    TRY_ALLOC(SSL_CTX_set_alpn_protos(*context, ALPN_H2, ALPN_H2_BYTES) == 0);
    int loaded = ca_file ? SSL_CTX_load_verify_file(*context, ca_file)
                         : SSL_CTX_set_default_verify_paths(*context);
    return loaded ? STATUS_OK : fail_tls(error, "cannot read the trusted certificates");
}

static int choose_h2(UNUSED SSL *tls, const unsigned char **chosen, unsigned char *length,
                     const unsigned char *offers, unsigned size, UNUSED void *user) {
    return size && SSL_select_next_proto((unsigned char **)chosen, length, ALPN_H2, ALPN_H2_BYTES,
                                         offers, size) == OPENSSL_NPN_NEGOTIATED
               ? SSL_TLSEXT_ERR_OK
               : SSL_TLSEXT_ERR_ALERT_FATAL;
}

Status tls_for_server(const char *cert_file, const char *key_file, SSL_CTX **context,
                      Error *error) {
    // Threads of the server may still be ending while the process exits.
    OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, NULL);
    TRY(new_tls_context(TLS_server_method(), context));
    SSL_CTX_set_alpn_select_cb(*context, choose_h2, NULL);
    if (!SSL_CTX_use_certificate_chain_file(*context, cert_file)) {
        return fail_tls(error, "cannot use the certificate");
    }
    return SSL_CTX_use_PrivateKey_file(*context, key_file, SSL_FILETYPE_PEM) &&
                   SSL_CTX_check_private_key(*context)
               ? STATUS_OK
               : fail_tls(error, "cannot use the certificate's key");
}

static Status expect_host(SSL *tls, const char *host) {
    SSL_set_connect_state(tls);
    if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(tls), host)) {
        return STATUS_OK;
    }
    TRY_ALLOC(SSL_set1_host(tls, host) && SSL_set_tlsext_host_name(tls, host));
    return STATUS_OK;
}

static Status shake_hands(Transport *transport, Patience patience, Error *error) {
    ERR_clear_error(); // of this thread's other users
    for (int result; (result = SSL_do_handshake(transport->tls)) != 1;) {
        if (SSL_get_error(transport->tls, result) != SSL_ERROR_WANT_READ) {
            long verdict = SSL_get_verify_result(transport->tls);
            Status status = fail_tls(error, "TLS");
            if (verdict != X509_V_OK) {
                error_append(error, ": %s", X509_verify_cert_error_string(verdict));
            }
            return status;
        }
        TRY(transport_send(transport, error));
        TRY(await(transport->socket, POLLIN | (transport->queued ? POLLOUT : 0), patience, error));
    }
    return STATUS_OK;
}

Status transport_start_tls(Transport *transport, SSL_CTX *context, const char *host,
                           Patience patience, Error *error) {
    TRY_ALLOC(transport->tls = SSL_new(context));
    BIO *input = BIO_new_socket(transport->socket, BIO_NOCLOSE);
    BIO *output = BIO_new(BIO_s_mem());
    SSL_set_bio(transport->tls, input, output);
    TRY_ALLOC(input && output);
    SSL_set_accept_state(transport->tls);
    TRY(host ? expect_host(transport->tls, host) : STATUS_OK);
    return shake_hands(transport, patience, error);
}
