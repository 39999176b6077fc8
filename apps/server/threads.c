#include "server/threads.h"

#include <string.h>
#include <time.h>

#include "base/parallel.h"

void threads_deepen_stacks(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 8 << 20);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

Fault thread_start(pthread_t *thread, void *(*run)(void *), void *state, EsqlakeError *error) {
    int code = pthread_create(thread, NULL, run, state);
    return code ? REFUSE(error, FAULT_BUSY, "cannot start a thread: %s", strerror(code))
                : FAULT_NONE;
}

void thread_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline) {
    enum { BILLION = 1000000000 };
    uint64_t now = monotonic_nanos();
    struct timespec until;
    clock_gettime(CLOCK_REALTIME, &until);
    uint64_t nanos = (uint64_t)until.tv_nsec + MIN(deadline - MIN(deadline, now), BILLION / 10);
    until = (struct timespec){until.tv_sec + (time_t)(nanos / BILLION), (long)(nanos % BILLION)};
    pthread_cond_timedwait(condition, lock, &until);
}
