#include "failing_malloc.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// A sanitizer allocates before it is ready to check anything.
#define UNCHECKED __attribute__((no_sanitize("address", "thread")))
#define EXPORTED __attribute__((visibility("default")))

// The sanitizer's function if there is one, or else the C library's.
#define DECLARE_REAL(name)                                                   \
    EXPORTED __typeof__(name) checked_##name __asm__("__interceptor_" #name) \
        __attribute__((weak));                                               \
    EXPORTED __typeof__(name) plain_##name __asm__("__libc_" #name)
#define REAL(name) (checked_##name ? checked_##name : plain_##name)

DECLARE_REAL(malloc);
DECLARE_REAL(calloc);
DECLARE_REAL(realloc);

static atomic_size_t count;
static atomic_size_t first_failing = SIZE_MAX;
static atomic_bool failure_lasts;
static _Thread_local bool is_exempt;

void allocations_start(size_t failing, bool lasts) {
    count = 0;
    failure_lasts = lasts;
    first_failing = failing;
}

size_t allocations_stop(void) {
    first_failing = SIZE_MAX;
    return count;
}

UNCHECKED static bool next_fails(void) {
    if (is_exempt) {
        return false;
    }
    size_t number = count++;
    bool fails = number == first_failing || (number > first_failing && failure_lasts);
    if (fails) {
        errno = ENOMEM;
    }
    return fails;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED UNCHECKED void *malloc(size_t size) {
    return next_fails() ? NULL : REAL(malloc)(size);
}

EXPORTED UNCHECKED void *calloc(size_t items, size_t size) {
    return next_fails() ? NULL : REAL(calloc)(items, size);
}

EXPORTED UNCHECKED void *realloc(void *block, size_t size) {
    return next_fails() ? NULL : REAL(realloc)(block, size);
}

// A sanitizer's own would not call malloc.
EXPORTED char *strndup(const char *text, size_t most) {
    size_t length = strnlen(text, most);
    char *copy = calloc(length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

// A sanitizer calls this as a thread starts, and gives up if it fails.
EXPORTED UNCHECKED int pthread_getattr_np(pthread_t thread, pthread_attr_t *attributes) {
    __typeof__(pthread_getattr_np) *real;
    is_exempt = true;
    *(void **)&real = dlsym(RTLD_NEXT, "pthread_getattr_np");
    int result = real(thread, attributes);
    is_exempt = false;
    return result;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
