#include "server/http/clients.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "base/parallel.h"

void clients_init(Clients *clients) {
    clients->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    TAILQ_INIT(&clients->all);
}

Client *clients_add(Clients *clients, int socket, uint64_t patience_nanos) {
    Client *client = malloc(sizeof *client);
    if (client) {
        *client = (Client){.socket = socket, .patience = patience_nanos};
        client_start_clock(client);
        pthread_mutex_lock(&clients->lock);
        TAILQ_INSERT_TAIL(&clients->all, client, link);
        pthread_mutex_unlock(&clients->lock);
    }
    return client;
}

void clients_remove(Clients *clients, Client *client) {
    pthread_mutex_lock(&clients->lock);
    TAILQ_REMOVE(&clients->all, client, link);
    pthread_mutex_unlock(&clients->lock);
    free(client);
}

bool clients_patrol(Clients *clients) {
    uint64_t now = monotonic_nanos();
    bool busy = false;
    pthread_mutex_lock(&clients->lock);
    Client *client;
    TAILQ_FOREACH(client, &clients->all, link) {
        if (now > client->deadline) {
            shutdown(client->socket, SHUT_RDWR);
        }
        busy |= client->has_request;
    }
    pthread_mutex_unlock(&clients->lock);
    return busy;
}

void client_start_clock(Client *client) {
    client->deadline = monotonic_nanos() + client->patience;
}

void client_stop_clock(Client *client) {
    client->deadline = UINT64_MAX;
}
