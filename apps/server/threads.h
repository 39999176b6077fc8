// Threads that run queries, and waiting for them.
#pragma once

#include <pthread.h>

#include "server/fault.h"

// Its stack is deep enough for the most nested expression, whatever the system's default is.
Fault thread_start(pthread_t *thread, void *(*run)(void *), void *state, EsqlakeError *error);

// Waits for the condition until `deadline`, by monotonic_nanos(), but no longer than a tenth of a
// second, so that the caller can look out for an interruption.
void thread_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline);
