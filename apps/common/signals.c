#include "common/signals.h"

#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

// A query cannot stop while it waits on a pipe, or on a server that does not answer.
enum { GRACE_SECONDS = 3 };

static EsqlakeQuery *_Atomic running_query;
static atomic_int first_signal;
static const char *_Atomic draft_path = "";

static void die(int number) {
    if (*draft_path) {
        unlink(draft_path);
    }
    int cause = first_signal ? first_signal : number;
    (void)signal(cause, SIG_DFL);
    (void)raise(cause);
}

static void cancel_or_die(int number) {
    EsqlakeQuery *query = running_query;
    int none = 0;
    if (query && atomic_compare_exchange_strong(&first_signal, &none, number)) {
        esqlake_query_cancel(query);
        alarm(GRACE_SECONDS);
    } else {
        die(number);
    }
}

static void cancel(int number) {
    (void)number;
    EsqlakeQuery *query = running_query;
    if (query) {
        esqlake_query_cancel(query);
    }
}

static void handle(const int *numbers, void (*handler)(int)) {
    for (; *numbers; numbers++) {
        struct sigaction old;
        sigaction(*numbers, &(struct sigaction){.sa_handler = handler}, &old);
        if (old.sa_handler == SIG_IGN) { // as under nohup
            sigaction(*numbers, &old, NULL);
        }
    }
}

void signals_install(bool is_interactive) {
    // A closed pipe and a file past its size limit then show as errors of write().
    handle((const int[]){SIGPIPE, SIGXFSZ, 0}, SIG_IGN);
    handle((const int[]){SIGINT, 0}, is_interactive ? cancel : cancel_or_die);
    handle((const int[]){SIGTERM, SIGHUP, 0}, cancel_or_die);
    handle((const int[]){SIGALRM, SIGQUIT, SIGABRT, SIGXCPU, SIGUSR1, SIGUSR2, 0}, die);
}

void signals_set_draft(const char *path) {
    draft_path = path;
}

void signals_begin_query(EsqlakeQuery *query) {
    running_query = query;
}

void signals_end_query(void) {
    running_query = NULL;
    if (first_signal) {
        die(first_signal);
    }
}
