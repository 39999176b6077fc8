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

bool address_is_loopback(const struct sockaddr *address);
