#include "server/threads.h"

#include <string.h>

#include "base/thread.h"

void threads_deepen_stacks(void) {
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_setattr_default_np(&attributes);
    pthread_attr_destroy(&attributes);
}

Fault thread_start(pthread_t *thread, void *(*run)(void *), void *state, EsqlakeError *error) {
    int code = thread_spawn(thread, run, state);
    return code ? REFUSE(error, FAULT_BUSY, "cannot start a thread: %s", strerror(code))
                : FAULT_NONE;
}

void thread_wait_briefly(pthread_cond_t *condition, pthread_mutex_t *lock, uint64_t deadline) {
    enum { BRIEF_NANOS = 100000000 };
    condition_wait_until(condition, lock, MIN(deadline, monotonic_nanos() + BRIEF_NANOS));
}
