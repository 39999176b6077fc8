// A listening TCP socket.
#pragma once

#include <netinet/in.h>

#include "base/status.h"

typedef struct {
    int socket;
    bool is_loopback;
    char address[INET6_ADDRSTRLEN + sizeof "[]:65535"]; // with the port that it got
} Listener;

// `address` is HOST:PORT, or a PORT on loopback. Port 0 takes a free one.
MUST_USE Status listener_open(const char *address, Listener *listener, Error *error);

// Whether the peer of a connected socket has hung up. False for -1.
bool socket_was_left(int socket);
