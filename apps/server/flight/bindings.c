#include "server/flight/bindings.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/queue.h>

enum { MOST_BINDINGS = 4096, MOST_BYTES = 64 << 20 };

typedef struct Binding {
    TAILQ_ENTRY(Binding) link;
    char id[PREPARED_ID_BYTES];
    size_t length;
    char handle[];
} Binding;

struct Bindings {
    pthread_mutex_t lock;
    TAILQ_HEAD(, Binding) all; // the oldest first
    size_t count;
    size_t bytes;
};

static Binding *find(Bindings *bindings, Str id) {
    Binding *binding = TAILQ_FIRST(&bindings->all);
    while (binding && !str_equal(id, (Str){binding->id, sizeof binding->id})) {
        binding = TAILQ_NEXT(binding, link);
    }
    return binding;
}

static void drop(Bindings *bindings, Binding *binding) {
    if (binding) {
        TAILQ_REMOVE(&bindings->all, binding, link);
        bindings->count--;
        bindings->bytes -= binding->length;
        free(binding);
    }
}

static void trim(Bindings *bindings, size_t count, size_t bytes) {
    for (Binding *oldest = TAILQ_FIRST(&bindings->all), *next;
         oldest && (bindings->count > count || bindings->bytes > bytes); oldest = next) {
        next = TAILQ_NEXT(oldest, link);
        drop(bindings, oldest);
    }
}

Bindings *bindings_create(void) {
    Bindings *bindings = calloc(1, sizeof *bindings);
    if (bindings) {
        pthread_mutex_init(&bindings->lock, NULL);
        TAILQ_INIT(&bindings->all);
    }
    return bindings;
}

void bindings_destroy(Bindings *bindings) {
    if (bindings) {
        trim(bindings, 0, 0);
        pthread_mutex_destroy(&bindings->lock);
        free(bindings);
    }
}

Status bindings_keep(Bindings *bindings, Str id, Str handle) {
    if (id.length != PREPARED_ID_BYTES) {
        return STATUS_OK;
    }
    Binding *binding = malloc(sizeof *binding + handle.length);
    Status status = binding ? STATUS_OK : STATUS_NO_MEMORY;
    pthread_mutex_lock(&bindings->lock);
    drop(bindings, find(bindings, id));
    if (binding) {
        memcpy(binding->id, id.data, id.length);
        memcpy(binding->handle, handle.data, handle.length);
        binding->length = handle.length;
        TAILQ_INSERT_TAIL(&bindings->all, binding, link);
        bindings->count++;
        bindings->bytes += handle.length;
        trim(bindings, MOST_BINDINGS, MOST_BYTES);
    }
    pthread_mutex_unlock(&bindings->lock);
    return status;
}

Status bindings_recall(Bindings *bindings, Str id, Arena *arena, Str *handle) {
    pthread_mutex_lock(&bindings->lock);
    const Binding *binding = find(bindings, id);
    Status status = binding ? arena_copy_str(arena, (Str){binding->handle, binding->length}, handle)
                            : STATUS_OK;
    pthread_mutex_unlock(&bindings->lock);
    return status;
}

void bindings_forget(Bindings *bindings, Str id) {
    pthread_mutex_lock(&bindings->lock);
    drop(bindings, find(bindings, id));
    pthread_mutex_unlock(&bindings->lock);
}
