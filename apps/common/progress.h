// A line on the terminal that shows how far a long query has come.
#pragma once

#include <pthread.h>

#include "esqlake/esqlake.h"

typedef struct {
    const EsqlakeQuery *query;
    bool has_thread;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t stopping;
    bool is_stopped;
} Progress;

// Does nothing unless standard error is a terminal.
void progress_start(Progress *progress, const EsqlakeQuery *query);

// Erases the line, for good. May be called again, by one thread at a time.
void progress_stop(Progress *progress);

// Since some moment in the past.
double clock_seconds(void);
