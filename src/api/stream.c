// Runs a query on a thread of its own, which feeds an ArrowArrayStream through a short queue.
#include <errno.h>
#include <stdlib.h>

#include "api/failure.h"
#include "api/run.h"
#include "base/thread.h"
#include "data/arrow_export.h"
#include "output/arrow_encoder.h"

enum { QUEUE_BATCHES = 4 };

typedef struct {
    WriterConfig config; // first, so that opening the writer leads back here
    Writer writer;
    EsqlakeQuery *query;
    ExportMemory *memory;
    pthread_t thread;

    // The query's thread writes these before it raises `has_rows` or `ended`.
    Arena arena;
    Schema schema;
    EsqlakeStatus outcome;
    EsqlakeError error;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    Chunk *queue[QUEUE_BATCHES];
    size_t pushed;
    size_t popped;
    bool has_rows;
    bool abandoned; // the reader takes no more
    bool ended;
} Stream;

// ---- The query's side

static Stream *stream_of(Writer *writer) {
    return (Stream *)((char *)writer - offsetof(Stream, writer));
}

// The plan's schema dies with the run, which the stream may outlive.
static Status keep_schema(Stream *stream) {
    for (size_t i = stream->schema.count; i < stream->config.schema.count; i++) {
        Field field = stream->config.schema.items[i];
        TRY(arena_copy_str(&stream->arena, field.name, &field.name));
        TRY(LIST_PUSH(&stream->arena, &stream->schema, field));
    }
    return STATUS_OK;
}

static Status enqueue(Stream *stream, Chunk *chunk) {
    TRY(keep_schema(stream));
    pthread_mutex_lock(&stream->lock);
    while (stream->pushed - stream->popped == QUEUE_BATCHES && !stream->abandoned) {
        pthread_cond_wait(&stream->changed, &stream->lock);
    }
    bool abandoned = stream->abandoned;
    if (!abandoned) {
        stream->queue[stream->pushed++ % QUEUE_BATCHES] = chunk;
        stream->has_rows = true;
        pthread_cond_broadcast(&stream->changed);
    }
    pthread_mutex_unlock(&stream->lock);
    return abandoned ? STATUS_CANCELLED : STATUS_OK;
}

static Status write_chunk(Writer *self, Chunk *chunk, UNUSED Error *error) {
    Status status = enqueue(stream_of(self), chunk);
    if (status) {
        chunk->release(chunk);
    }
    return status;
}

static Status open_encoder(Writer *self, Encoder **encoder, UNUSED Error *error) {
    Stream *stream = stream_of(self);
    return arrow_encoder_open(&stream->config, stream->memory->budget, encoder);
}

static Status finish(Writer *self, UNUSED Error *error) {
    return keep_schema(stream_of(self));
}

static void close_nothing(UNUSED Writer *self) {
}

static Status open_writer(const WriterConfig *config, Writer **writer, UNUSED Error *error) {
    *writer = &((Stream *)config)->writer;
    return STATUS_OK;
}

static void *run_in_background(void *argument) {
    static const FormatWriter format = {.open = open_writer};
    Stream *stream = argument;
    Error cause = {0};
    Status status = run_query(stream->query, &format, &stream->config, &cause);
    stream->outcome = failure_report(status, &cause, &stream->query->context, &stream->error);
    pthread_mutex_lock(&stream->lock);
    stream->ended = true;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return NULL;
}

// ---- The reader's side

// Stops the query, if it still runs, and drops what it has queued.
static void abandon(Stream *stream) {
    pthread_mutex_lock(&stream->lock);
    stream->abandoned = true;
    if (!stream->ended) {
        esqlake_query_cancel(stream->query);
    }
    pthread_cond_broadcast(&stream->changed);
    while (!stream->ended) {
        pthread_cond_wait(&stream->changed, &stream->lock);
    }
    while (stream->popped < stream->pushed) {
        Chunk *chunk = stream->queue[stream->popped++ % QUEUE_BATCHES];
        chunk->release(chunk);
    }
    pthread_mutex_unlock(&stream->lock);
}

static int errno_of(EsqlakeStatus status) {
    static const int codes[] = {
        [ESQLAKE_BAD_USAGE] = EINVAL, [ESQLAKE_BAD_QUERY] = EINVAL, [ESQLAKE_BAD_DATA] = EINVAL,
        [ESQLAKE_IO] = EIO,           [ESQLAKE_NO_MEMORY] = ENOMEM, [ESQLAKE_CANCELLED] = ECANCELED,
        [ESQLAKE_DENIED] = EACCES,    [ESQLAKE_TOO_LARGE] = EFBIG,
    };
    return codes[status];
}

// Every later call fails too, so that a result with a gap never looks whole.
static int fail_stream(Stream *stream, Status status) {
    abandon(stream);
    stream->outcome = failure_report(status, &(Error){0}, NULL, &stream->error);
    return errno_of(stream->outcome);
}

// NULL at the end.
static Chunk *dequeue(Stream *stream) {
    pthread_mutex_lock(&stream->lock);
    while (stream->popped == stream->pushed && !stream->ended) {
        pthread_cond_wait(&stream->changed, &stream->lock);
    }
    Chunk *chunk =
        stream->popped < stream->pushed ? stream->queue[stream->popped++ % QUEUE_BATCHES] : NULL;
    pthread_cond_broadcast(&stream->changed);
    pthread_mutex_unlock(&stream->lock);
    return chunk;
}

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *out) {
    Stream *stream = self->private_data;
    Status status = arrow_export_schema(&stream->schema, false, out);
    return status ? fail_stream(stream, status) : 0;
}

static int get_next(struct ArrowArrayStream *self, struct ArrowArray *out) {
    Stream *stream = self->private_data;
    out->release = NULL;
    Chunk *chunk = dequeue(stream);
    if (!chunk) {
        return errno_of(stream->outcome);
    }
    Status status = stream->query->cancelled
                        ? STATUS_CANCELLED
                        : arrow_export_batch(((ArrowChunk *)chunk)->batch, stream->schema.count,
                                             stream->memory, out);
    chunk->release(chunk);
    return status ? fail_stream(stream, status) : 0;
}

static const char *get_last_error(struct ArrowArrayStream *self) {
    return ((Stream *)self->private_data)->error.message;
}

static void free_stream(Stream *stream) {
    pthread_cond_destroy(&stream->changed);
    pthread_mutex_destroy(&stream->lock);
    arena_free(&stream->arena);
    export_memory_release(stream->memory);
    esqlake_query_free(stream->query);
    free(stream);
}

static void release(struct ArrowArrayStream *self) {
    Stream *stream = self->private_data;
    abandon(stream);
    pthread_join(stream->thread, NULL);
    free_stream(stream);
    self->release = NULL;
}

static Status start(EsqlakeQuery *query, Stream **started, Error *error) {
    TRY(query_start(query, error));
    Stream *stream;
    TRY_ALLOC(stream = malloc(sizeof *stream));
    query->references++;
    *stream = (Stream){.writer = {.open_encoder = open_encoder,
                                  .write = write_chunk,
                                  .finish = finish,
                                  .close = close_nothing},
                       .query = query,
                       .memory = export_memory_create(),
                       .arena = {.budget = query->context.budget},
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    if (!stream->memory || thread_spawn(&stream->thread, run_in_background, stream)) {
        free_stream(stream);
        return STATUS_NO_MEMORY;
    }
    *started = stream;
    return STATUS_OK;
}

EsqlakeStatus esqlake_query_stream(EsqlakeQuery *query, struct ArrowArrayStream *out,
                                   EsqlakeError *error) {
    out->release = NULL;
    Stream *stream;
    Error cause = {0};
    Status status = start(query, &stream, &cause);
    if (status) {
        return failure_report_usage(status, &cause, NULL, error);
    }
    *out = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, stream};
    pthread_mutex_lock(&stream->lock);
    while (!stream->has_rows && !stream->ended) {
        pthread_cond_wait(&stream->changed, &stream->lock);
    }
    EsqlakeStatus outcome = stream->has_rows ? ESQLAKE_OK : stream->outcome;
    pthread_mutex_unlock(&stream->lock);
    if (outcome) {
        if (error) {
            *error = stream->error;
        }
        release(out);
    }
    return outcome;
}
