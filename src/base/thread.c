#include "base/thread.h"

#include <time.h>

#include "base/calendar.h"

int thread_spawn(pthread_t *thread, void *(*run)(void *), void *argument) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    int code = pthread_create(thread, &attributes, run, argument);
    pthread_attr_destroy(&attributes);
    return code;
}

static int64_t read_nanos(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * NANOS_PER_SECOND + now.tv_nsec;
}

uint64_t monotonic_nanos(void) {
    return (uint64_t)read_nanos(CLOCK_MONOTONIC);
}

int64_t wall_clock_millis(void) {
    return read_nanos(CLOCK_REALTIME) / NANOS_PER_MILLI;
}

bool condition_wait_until(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline) {
    struct timespec until = {(time_t)(deadline / NANOS_PER_SECOND),
                             (long)(deadline % NANOS_PER_SECOND)};
    return pthread_cond_clockwait(condition, lock, CLOCK_MONOTONIC, &until) == 0;
}

void condition_wait_millis(pthread_cond_t *condition, pthread_mutex_t *lock, unsigned millis) {
    condition_wait_until(condition, lock, monotonic_nanos() + (uint64_t)millis * NANOS_PER_MILLI);
}
