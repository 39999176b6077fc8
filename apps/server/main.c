// esqlake serve. The main thread starts the front ends, keeps time for them, and drains them.
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/parallel.h"
#include "common/complaints.h"
#include "server/job.h"
#include "server/listener.h"
#include "server/settings.h"
#include "server/threads.h"

// How long the error of an interrupted query has to reach its client.
static const uint64_t farewell_nanos = 1000000000;

typedef struct {
    const FrontEnd *front_end;
    void *state; // NULL unless it has started
    Listener listener;
} Service;

static int start(Server *server, const char *address, Service *service) {
    Error error = {.message = "out of memory"};
    Status status = listener_open(address, &service->listener, &error);
    if (status) {
        return complain(status == STATUS_IO ? EXIT_FAILURE : EXIT_WRONG_USAGE, "%s", error.message);
    }
    int exit_status = EXIT_SUCCESS;
    if (!service->listener.is_loopback && !server->token.length) {
        exit_status = complain(EXIT_WRONG_USAGE,
                               "[%s] is not a loopback address, so it needs a token: give "
                               "--token-file, or set $ESQLAKE_TOKEN",
                               address);
    } else if (service->front_end->start(server, service->listener.socket, &service->state,
                                         &error)) {
        exit_status = complain(EXIT_FAILURE, "%s", error.message);
    }
    if (exit_status) {
        service->state = NULL;
        close(service->listener.socket);
    }
    return exit_status;
}

static void announce(const Server *server, const Service *service) {
    const FrontEnd *front_end = service->front_end;
    if (!service->listener.is_loopback && !server->tls_key) {
        (void)fprintf(stderr, "warning: without --tls-cert, the token and the data cross the "
                              "network in the clear\n");
    }
    printf("listening on %s://%s\n", server->tls_key ? front_end->tls_scheme : front_end->scheme,
           service->listener.address);
}

// Returns whether there is work left.
static bool patrol(Server *server, Service *services) {
    bool busy = admission_patrol(server);
    for (Service *service = services; service < services + PROTOCOL_COUNT; service++) {
        busy |= service->state && service->front_end->patrol &&
                service->front_end->patrol(service->state);
    }
    return busy;
}

static bool wait_for_signal(const sigset_t *signals) {
    return sigtimedwait(signals, NULL, &(struct timespec){.tv_nsec = 50000000}) > 0;
}

// A further signal cuts it short.
static void wait_until_idle(Server *server, Service *services, const sigset_t *signals,
                            uint64_t nanos) {
    uint64_t deadline = monotonic_nanos() + nanos;
    while (patrol(server, services) && monotonic_nanos() < deadline && !wait_for_signal(signals)) {
    }
}

static void run_and_drain(Server *server, Service *services, const sigset_t *signals) {
    while (!wait_for_signal(signals)) {
        patrol(server, services);
    }
    admission_close(server->admission);
    wait_until_idle(server, services, signals, server->limits.drain_nanos);
    admission_interrupt_all(server->admission);
    wait_until_idle(server, services, signals, farewell_nanos);
}

static void stop(Server *server, Service *services) {
    // A query that is stuck in the system, as on a dead network drive, cannot be cancelled.
    enum { STUCK_SECONDS = 15 };
    alarm(STUCK_SECONDS);
    admission_close(server->admission);
    admission_interrupt_all(server->admission);
    for (Protocol i = 0; i < PROTOCOL_COUNT; i++) {
        if (services[i].state) {
            services[i].front_end->stop(services[i].state);
        }
    }
    alarm(0);
}

static int serve(Server *server, const Settings *settings) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, NULL);

    Service services[PROTOCOL_COUNT] = {[PROTOCOL_HTTP] = {.front_end = &http_front_end},
                                        [PROTOCOL_FLIGHT] = {.front_end = &flight_front_end}};
    int exit_status = EXIT_SUCCESS;
    for (Protocol i = 0; !exit_status && i < PROTOCOL_COUNT; i++) {
        if (settings->addresses[i]) {
            exit_status = start(server, settings->addresses[i], &services[i]);
        }
    }
    for (Protocol i = 0; !exit_status && i < PROTOCOL_COUNT; i++) {
        if (services[i].state) {
            announce(server, &services[i]);
        }
    }
    if (!exit_status) {
        (void)fflush(stdout);
        run_and_drain(server, services, &signals);
    }
    stop(server, services);
    return exit_status;
}

// Connections and the files of their queries soon pass the usual soft limit of 1,024.
static void raise_descriptor_limit(void) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
        limit.rlim_cur = limit.rlim_max;
        (void)setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static int act_on(const Settings *settings, Server *server) {
    if (settings->line.wants_help) {
        return printf("%s%s", server_options_help, engine_options_help) < 0;
    }
    if (settings->line.wants_version) {
        return printf("esqlake %s\n", esqlake_version()) < 0;
    }
    raise_descriptor_limit();
    threads_deepen_stacks();
    EsqlakeError error;
    int exit_status =
        complain_if_failed(esqlake_open(&settings->line.config, &server->engine, &error), &error);
    if (exit_status) {
        return exit_status;
    }
    server->admission = admission_create();
    exit_status =
        server->admission ? serve(server, settings) : complain(EXIT_FAILURE, "out of memory");
    admission_destroy(server->admission);
    esqlake_close(server->engine);
    return exit_status;
}

int main(int count, char **words) {
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    Server server = {0};
    Settings settings;
    int exit_status = settings_read(&settings, &server, count, words);
    if (!exit_status) {
        exit_status = act_on(&settings, &server);
    }
    settings_free(&settings);
    return exit_status;
}
