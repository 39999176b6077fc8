#include "base/back_off.h"

#include <unistd.h>

#include "base/thread.h"

enum { MOST_DOUBLINGS = 20, STEP_MILLIS = 20 };

int64_t back_off_millis(int64_t first_millis, int64_t longest_millis, int64_t retries) {
    int64_t half = MIN(first_millis << MIN(retries, MOST_DOUBLINGS), longest_millis) / 2;
    return half + (int64_t)(monotonic_nanos() / 1000) % (half + 1);
}

Status back_off_wait(const Context *context, int64_t millis) {
    for (; millis > 0; millis -= STEP_MILLIS) {
        TRY(context_check(context));
        usleep((useconds_t)MIN(millis, STEP_MILLIS) * 1000);
    }
    return STATUS_OK;
}
