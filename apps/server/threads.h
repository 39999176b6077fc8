// Threads that run queries, and waiting for them.
#pragma once

#include <pthread.h>

#include "server/fault.h"

// Gives every later thread a stack for the most nested expression, whatever `ulimit -s` says.
void threads_deepen_stacks(void);

Fault thread_start(pthread_t *thread, void *(*run)(void *), void *state, EsqlakeError *error);

// Waits for the condition until `deadline`, by monotonic_nanos(), but no longer than a tenth of a
// second, so that the caller can look out for an interruption.
void thread_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline);
