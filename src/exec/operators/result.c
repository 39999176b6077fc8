// The end of the last pipeline: every driver encodes its own rows, and the chunks leave in order.
//
// The driver with the earliest split delivers. The others park their chunks, up to a bound in
// bytes, and past it wait for their turn.
#include <inttypes.h>

#include "exec/operator.h"

// A driver needs room for the rest of its split, but gains little from running splits ahead.
enum { MOST_PARKED = 32 << 20, MOST_PARKED_AHEAD_PER_THREAD = 6 << 20 };

typedef struct Parked Parked;
struct Parked {
    Parked *next;
    uint64_t rank;
    Chunk *chunk;
};

typedef struct {
    pthread_mutex_t lock;
    Parked *parked; // by rank
    size_t parked_bytes;
    atomic_bool refused; // the sink wants no more
} Result;

typedef struct {
    Encoder *encoder;
} ResultStage;

static Status result_create(Operator *op, UNUSED Error *error) {
    Result *shared = op->state;
    pthread_mutex_init(&shared->lock, NULL);
    return STATUS_OK;
}

// Sets `*full` when more than `room` bytes are parked.
static Status park(Operator *op, uint64_t rank, Chunk *chunk, size_t room, bool *full) {
    Result *shared = op->state;
    Budget *budget = op->execution->context->budget;
    Parked *entry = memory_alloc(budget, sizeof *entry);
    if (!entry) {
        chunk->release(chunk);
        return STATUS_NO_MEMORY;
    }
    pthread_mutex_lock(&shared->lock);
    Parked **link = &shared->parked;
    while (*link && (*link)->rank <= rank) {
        link = &(*link)->next;
    }
    *entry = (Parked){*link, rank, chunk};
    *link = entry;
    // Counting a small chunk as larger keeps the list short.
    shared->parked_bytes += MAX(chunk->size, 16 << 10);
    *full = shared->parked_bytes > MIN(room, budget_limit(budget) / 8);
    pthread_mutex_unlock(&shared->lock);
    return STATUS_OK;
}

// The earliest chunk, if it is of this rank or before.
static Chunk *unpark(Result *shared, uint64_t rank) {
    Chunk *chunk = NULL;
    pthread_mutex_lock(&shared->lock);
    Parked *entry = shared->parked;
    if (entry && entry->rank <= rank) {
        chunk = entry->chunk;
        shared->parked = entry->next;
        shared->parked_bytes -= MAX(chunk->size, 16 << 10);
        memory_free(entry);
    }
    pthread_mutex_unlock(&shared->lock);
    return chunk;
}

static Status deliver_through(Operator *op, uint64_t rank, Error *error) {
    Result *shared = op->state;
    ResultSink *sink = op->execution->sink;
    for (Chunk *chunk; !shared->refused && (chunk = unpark(shared, rank));) {
        Status status = sink->deliver(sink, chunk, error);
        shared->refused = status != STATUS_OK;
        TRY(status);
    }
    return shared->refused ? STATUS_ENOUGH : STATUS_OK;
}

// `chunk` may be NULL.
static Status hand_over(Stage *stage, Chunk *chunk, size_t room) {
    Driver *driver = stage->driver;
    bool full = false;
    if (chunk) {
        TRY(park(stage->op, driver->rank, chunk, room, &full));
    }
    if (full) {
        TRY(driver_wait_until_first(driver));
    }
    return driver_is_first(driver) ? deliver_through(stage->op, driver->rank, driver->error)
                                   : STATUS_OK;
}

static Status result_push(Stage *stage, Page *page) {
    ResultStage *local = stage->state;
    Execution *execution = stage->op->execution;
    Error *error = stage->driver->error;
    Context *context = execution->context;
    uint64_t rows = atomic_fetch_add(&context->rows_out, page->rows) + page->rows;
    if (context->max_rows && rows > context->max_rows) {
        return FAIL(error, STATUS_TOO_LARGE,
                    "the result has more than the limit of %" PRIu64
                    " rows: add a LIMIT or a filter",
                    context->max_rows);
    }
    if (!local->encoder) {
        TRY(execution->sink->open_encoder(execution->sink, &local->encoder, error));
    }
    const Vector **columns;
    Chunk *chunk = NULL;
    TRY(page_get_columns(page, &execution->plan->logical->outputs, &columns, error));
    TRY(local->encoder->add(local->encoder, columns, page->rows, &chunk, error));
    return hand_over(stage, chunk, MOST_PARKED);
}

static Status result_end_split(Stage *stage) {
    ResultStage *local = stage->state;
    Chunk *chunk = NULL;
    if (local->encoder) {
        TRY(local->encoder->flush(local->encoder, &chunk, stage->driver->error));
    }
    size_t threads = stage->op->execution->context->threads;
    return hand_over(stage, chunk, MIN(MOST_PARKED, threads * MOST_PARKED_AHEAD_PER_THREAD));
}

static void result_close(Stage *stage) {
    ResultStage *local = stage->state;
    if (local->encoder) {
        local->encoder->close(local->encoder);
    }
}

static Status result_finish(Operator *op, Error *error) {
    return deliver_through(op, UINT64_MAX, error);
}

static void result_destroy(Operator *op) {
    for (Chunk *chunk; (chunk = unpark(op->state, UINT64_MAX));) {
        chunk->release(chunk);
    }
}

const OperatorClass result_operator = {
    .shared_size = sizeof(Result),
    .create = result_create,
    .finish = result_finish,
    .destroy = result_destroy,
    .stage_size = sizeof(ResultStage),
    .push = result_push,
    .end_split = result_end_split,
    .close = result_close,
};
