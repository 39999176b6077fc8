// Starting threads, waiting on a condition for a while, and the clocks.
#pragma once

#include <pthread.h>

#include "base/compiler.h"

// Whatever the host's default is: expressions recurse to the planner's limit on nesting.
enum { THREAD_STACK_SIZE = 8 << 20 };

// As pthread_create(), with a stack of THREAD_STACK_SIZE.
MUST_USE int thread_spawn(pthread_t *thread, void *(*run)(void *), void *argument);

uint64_t monotonic_nanos(void);

// Since 1970. It may jump, so it is no clock for a wait.
int64_t wall_clock_millis(void);

// As pthread_cond_wait(), but false once monotonic_nanos() has reached the deadline.
bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline);

// As pthread_cond_wait(), for at most this long.
void condition_wait_millis(pthread_cond_t *condition, pthread_mutex_t *lock, unsigned millis);
