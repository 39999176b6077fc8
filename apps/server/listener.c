#include "server/listener.h"

#include <errno.h>
#include <netdb.h>
#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "base/number.h"

static bool address_is_loopback(const struct sockaddr *address) {
    if (address->sa_family == AF_INET6) {
        return IN6_IS_ADDR_LOOPBACK(&((const struct sockaddr_in6 *)address)->sin6_addr);
    }
    return ntohl(((const struct sockaddr_in *)address)->sin_addr.s_addr) >> 24 == IN_LOOPBACKNET;
}

static Status resolve(const char *address, struct addrinfo **found, Error *error) {
    const char *colon = strrchr(address, ':');
    const char *port = colon ? colon + 1 : address;
    Str host = colon > address ? (Str){address, (size_t)(colon - address)} : STR("127.0.0.1");
    if (str_starts_with(host, STR("[")) && str_ends_with(host, STR("]"))) {
        host = str_slice(host, 1, host.length - 1);
    }
    uint64_t number;
    if (!parse_uint64(str_from(port), &number) || number > UINT16_MAX) {
        return FAIL(error, STATUS_BAD_QUERY, "[%s] is not HOST:PORT", address);
    }
    char name[NI_MAXHOST];
    (void)snprintf(name, sizeof name, "%.*s", STR_ARGS(host));
    int code = getaddrinfo(name, port, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, found);
    return code ? FAIL(error, STATUS_IO, "cannot listen on [%s]: %s", address, gai_strerror(code))
                : STATUS_OK;
}

static bool name_bound_address(Listener *listener) {
    struct sockaddr_storage bound;
    socklen_t size = sizeof bound;
    char host[INET6_ADDRSTRLEN];
    char port[sizeof "65535"];
    if (getsockname(listener->socket, (struct sockaddr *)&bound, &size) ||
        getnameinfo((struct sockaddr *)&bound, size, host, sizeof host, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV)) {
        return false;
    }
    (void)snprintf(listener->address, sizeof listener->address,
                   strchr(host, ':') ? "[%s]:%s" : "%s:%s", host, port);
    return true;
}

Status listener_open(const char *address, Listener *listener, Error *error) {
    struct addrinfo *found;
    TRY(resolve(address, &found, error));
    int descriptor = socket(found->ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    *listener = (Listener){descriptor, address_is_loopback(found->ai_addr), ""};
    Status status = STATUS_OK;
    if (descriptor < 0 ||
        setsockopt(descriptor, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) ||
        bind(descriptor, found->ai_addr, found->ai_addrlen) || listen(descriptor, SOMAXCONN) ||
        !name_bound_address(listener)) {
        status = FAIL(error, STATUS_IO, "cannot listen on [%s]: %s", address, strerror(errno));
        if (descriptor >= 0) {
            close(descriptor);
        }
    }
    freeaddrinfo(found);
    return status;
}

bool socket_was_left(int socket) {
    return socket >= 0 && poll(&(struct pollfd){.fd = socket, .events = POLLRDHUP}, 1, 0) > 0;
}
