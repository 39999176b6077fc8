#include "native/interrupt.h"

#include <Python.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>

// Only the main thread's queries are watched. Those past this number run on after Ctrl-C.
enum { MAX_WATCHED = 256 };

static EsqlakeQuery *_Atomic watched[MAX_WATCHED];
static atomic_int running_handlers;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int watched_count;
static struct sigaction next_action;

static void cancel_watched(int number, siginfo_t *info, void *context) {
    if (running_handlers++ > 0) {
        // A library that put its handler in front of this one has since been put behind it.
        PyErr_SetInterrupt();
    } else {
        for (int i = 0; i < MAX_WATCHED; i++) {
            EsqlakeQuery *query = watched[i];
            if (query) {
                esqlake_query_cancel(query);
            }
        }
        if (next_action.sa_flags & SA_SIGINFO) {
            next_action.sa_sigaction(number, info, context);
        } else {
            next_action.sa_handler(number);
        }
    }
    running_handlers--;
}

static void install_handler(void) {
    struct sigaction current;
    sigaction(SIGINT, NULL, &current);
    if (current.sa_sigaction != cancel_watched && current.sa_handler != SIG_IGN &&
        current.sa_handler != SIG_DFL) {
        next_action = current;
        current.sa_sigaction = cancel_watched;
        current.sa_flags |= SA_SIGINFO;
        sigaction(SIGINT, &current, NULL);
    }
}

static void remove_handler(void) {
    struct sigaction current;
    sigaction(SIGINT, NULL, &current);
    if (current.sa_sigaction == cancel_watched) {
        sigaction(SIGINT, &next_action, NULL);
    }
}

int interrupt_watch(EsqlakeQuery *query) {
    int ticket = NOT_WATCHED;
    pthread_mutex_lock(&lock);
    for (int i = 0; ticket == NOT_WATCHED && i < MAX_WATCHED; i++) {
        if (!watched[i]) {
            watched[ticket = i] = query;
            watched_count++;
            install_handler();
        }
    }
    pthread_mutex_unlock(&lock);
    return ticket;
}

void interrupt_unwatch(int ticket) {
    if (ticket == NOT_WATCHED) {
        return;
    }
    pthread_mutex_lock(&lock);
    watched[ticket] = NULL;
    if (--watched_count == 0) {
        remove_handler();
    }
    pthread_mutex_unlock(&lock);
    while (running_handlers) {
        sched_yield();
    }
}

void interrupt_forget_all(void) {
    pthread_mutex_init(&lock, NULL);
    for (int i = 0; i < MAX_WATCHED; i++) {
        watched[i] = NULL;
    }
    watched_count = 0;
    running_handlers = 0;
    remove_handler();
}
