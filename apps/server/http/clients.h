// The open connections, and how long the server will wait for each. The library's own timeout would
// let a client that sends a byte now and then stay for ever, and would count a query's time as
// idle.
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "base/compiler.h"

typedef struct Client {
    int socket;
    uint64_t patience;
    _Atomic uint64_t deadline;
    _Atomic bool has_request;
    TAILQ_ENTRY(Client) link;
} Client;

typedef struct {
    pthread_mutex_t lock;
    TAILQ_HEAD(, Client) all;
} Clients;

void clients_init(Clients *clients);

// NULL when memory runs out. The socket stays open until the client is removed.
Client *clients_add(Clients *clients, int socket, uint64_t patience_nanos);
void clients_remove(Clients *clients, Client *client);

// Hangs up on those that are late. Returns whether any has a request under way.
bool clients_patrol(Clients *clients);

// It is the client's turn: to send a whole request, or to take the bytes that it has been given.
void client_start_clock(Client *client);
void client_stop_clock(Client *client);
