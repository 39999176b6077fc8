#include "server/http/relay.h"

#include <errno.h>

#include "server/threads.h"

static int offer(Relay *relay, Str bytes) {
    pthread_mutex_lock(&relay->lock);
    relay->streams = true;
    relay->offered = bytes;
    pthread_cond_signal(&relay->changed);
    relay->job->awaits_reader = true;
    while (relay->offered.length && !relay->job->interruption) {
        thread_wait_briefly(&relay->changed, &relay->lock, UINT64_MAX);
    }
    relay->job->awaits_reader = false;
    int code = relay->offered.length ? ECANCELED : 0;
    relay->offered.length = 0;
    pthread_mutex_unlock(&relay->lock);
    return code;
}

static int take_bytes(void *state, const void *bytes, size_t size) {
    Relay *relay = state;
    if (!relay->streams && size <= relay->most_held - relay->held.length &&
        !buffer_append(&relay->held, bytes, size)) {
        return 0;
    }
    relay->overflowed = !relay->may_stream;
    return relay->overflowed ? ENOMEM : offer(relay, (Str){bytes, size});
}

static void *run(void *state) {
    Relay *relay = state;
    const char *options[MOST_WRITER_OPTIONS];
    presentation_list_options(&relay->presentation, options);
    EsqlakeOutput output = {.format = relay->presentation.format->writer,
                            .options = options,
                            .write = take_bytes,
                            .user = relay};
    EsqlakeError *error = &relay->error;
    Fault fault = fault_of(esqlake_query_write(relay->job->query, &output, error), error);
    if (relay->overflowed) {
        fault = REFUSE(error, FAULT_RESULT_TOO_LARGE,
                       "the result is too large to hold, and HTTP/1.0 cannot show that a stream "
                       "broke off: use HTTP/1.1");
    }
    relay->fault = job_finish(relay->job, fault, error);
    pthread_mutex_lock(&relay->lock);
    relay->ended = true;
    pthread_mutex_unlock(&relay->lock);
    pthread_cond_signal(&relay->changed);
    return NULL;
}

static void wait_for_bytes(Relay *relay) {
    while (!relay->ended && !relay->offered.length) {
        pthread_cond_wait(&relay->changed, &relay->lock);
    }
}

Fault relay_start(Relay *relay, bool *streams, EsqlakeError *error) {
    relay->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    relay->changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    Fault fault = thread_start(&relay->thread, run, relay, error);
    if (fault) {
        return job_finish(relay->job, fault, error);
    }
    relay->started = true;
    pthread_mutex_lock(&relay->lock);
    wait_for_bytes(relay);
    *streams = !relay->ended;
    pthread_mutex_unlock(&relay->lock);
    if (!*streams && relay->fault) {
        *error = relay->error;
        return relay->fault;
    }
    return FAULT_NONE;
}

static size_t read_held(Relay *relay, char *bytes, size_t capacity) {
    size_t size = MIN(capacity, relay->held.length - relay->held_read);
    memcpy(bytes, relay->held.data + relay->held_read, size);
    relay->held_read += size;
    if (relay->held_read == relay->held.length) {
        buffer_free(&relay->held);
        relay->held_read = 0;
    }
    return size;
}

size_t relay_read(Relay *relay, char *bytes, size_t capacity) {
    if (relay->held.length) {
        return read_held(relay, bytes, capacity);
    }
    pthread_mutex_lock(&relay->lock);
    wait_for_bytes(relay);
    size_t size = MIN(capacity, relay->offered.length);
    if (size) {
        memcpy(bytes, relay->offered.data, size);
        relay->offered = str_slice(relay->offered, size, relay->offered.length);
    }
    bool wants_more = !relay->offered.length;
    pthread_mutex_unlock(&relay->lock);
    if (wants_more) {
        pthread_cond_signal(&relay->changed);
    }
    return size;
}

Status relay_append(Relay *relay, Str bytes) {
    return buffer_append_str(&relay->held, bytes);
}

void relay_close(Relay *relay) {
    if (relay->started) {
        job_cancel(relay->job);
        pthread_mutex_lock(&relay->lock);
        pthread_cond_signal(&relay->changed);
        pthread_mutex_unlock(&relay->lock);
        pthread_join(relay->thread, NULL);
    }
    job_free(relay->job);
    buffer_free(&relay->held);
}
