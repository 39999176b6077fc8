#include "native/reader.h"

#include "native/interpreter.h"
#include "native/interrupt.h"

typedef struct {
    Run *started;
    Run *spare;
    Run *claimed; // one of those two, once rows were asked for
    int ticket;
} Reader;

static const int errno_of_status[] = {
    [ESQLAKE_BAD_USAGE] = EINVAL,    [ESQLAKE_BAD_QUERY] = EINVAL,
    [ESQLAKE_BAD_DATA] = EINVAL,     [ESQLAKE_IO] = EIO,
    [ESQLAKE_NO_MEMORY] = ENOMEM,    [ESQLAKE_DENIED] = EACCES,
    [ESQLAKE_CANCELLED] = ECANCELED, [ESQLAKE_TOO_LARGE] = EFBIG,
};

static int fail(Reader *reader, EsqlakeStatus status, const char *message) {
    Run *spare = reader->spare;
    spare->failure = status;
    (void)snprintf(spare->error.message, sizeof spare->error.message, "%s", message);
    return errno_of_status[status];
}

static int fail_like(Reader *reader, struct ArrowArrayStream *stream, int code) {
    EsqlakeStatus status = ESQLAKE_BAD_DATA;
    while (status < ESQLAKE_TOO_LARGE && errno_of_status[status] != code) {
        status++;
    }
    return fail(reader, status, stream->get_last_error(stream));
}

static bool same_schema(const struct ArrowSchema *left, const struct ArrowSchema *right) {
    bool same = left->n_children == right->n_children && strcmp(left->format, right->format) == 0 &&
                strcmp(left->name ? left->name : "", right->name ? right->name : "") == 0;
    for (int64_t i = 0; same && i < left->n_children; i++) {
        same = same_schema(left->children[i], right->children[i]);
    }
    return same;
}

// The library will read the second run's arrays by the first run's schema.
static int run_again(Reader *reader) {
    if (esqlake_query_reads_pipe(reader->started->query)) {
        return fail(reader, ESQLAKE_BAD_USAGE,
                    "a result that comes from a pipe can be read only once: keep to_arrow()");
    }
    Run *spare = reader->spare;
    spare->failure = run_start(spare, &spare->error);
    if (spare->failure) {
        return errno_of_status[spare->failure];
    }
    struct ArrowArrayStream *streams[] = {&reader->started->stream, &spare->stream};
    struct ArrowSchema schemas[2] = {0};
    int code = 0;
    for (size_t i = 0; !code && i < 2; i++) {
        code = streams[i]->get_schema(streams[i], &schemas[i]);
        code = code ? fail_like(reader, streams[i], code) : 0;
    }
    if (!code && !same_schema(&schemas[0], &schemas[1])) {
        code = fail(reader, ESQLAKE_BAD_DATA,
                    "reading the result again ran its query again, and its columns have changed");
    }
    for (size_t i = 0; i < 2; i++) {
        if (schemas[i].release) {
            schemas[i].release(&schemas[i]);
        }
    }
    return code;
}

static int claim(Reader *reader) {
    bool is_first = !atomic_exchange(&reader->started->is_claimed, true);
    reader->claimed = is_first ? reader->started : reader->spare;
    if (reader->started->is_interruptible) {
        reader->ticket = interrupt_watch(reader->claimed->query);
    }
    return is_first ? 0 : run_again(reader);
}

// An exception cannot pass through the library that reads, so it becomes the stream's failure.
static int warn(Reader *reader) {
    const EsqlakeQuery *query = reader->claimed->query;
    if (!esqlake_query_warning(query, 0) || !Py_IsInitialized()) {
        return 0;
    }
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *pending[3]; // a stream may be released while an exception passes
    PyErr_Fetch(&pending[0], &pending[1], &pending[2]);
    int code = 0;
    if (!issue_warnings(query)) {
        bool interrupted = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt);
        PyErr_Clear();
        if (interrupted) {
            PyErr_SetInterrupt();
        }
        code = fail(reader, ESQLAKE_BAD_DATA, esqlake_query_warning(query, 0));
    }
    PyErr_Restore(pending[0], pending[1], pending[2]);
    PyGILState_Release(state);
    return code;
}

static int read_batch(Reader *reader, struct ArrowArray *out) {
    int code = reader->claimed ? 0 : claim(reader);
    Run *run = reader->claimed;
    if (code || run->has_ended) {
        return code;
    }
    code = run->stream.get_next(&run->stream, out);
    if (!code && out->release) {
        return 0;
    }
    run->has_ended = true;
    interrupt_unwatch(reader->ticket);
    reader->ticket = NOT_WATCHED;
    return code ? fail_like(reader, &run->stream, code) : warn(reader);
}

static int check_health(Reader *reader) {
    if (run_is_inherited(reader->started)) {
        return fail(reader, ESQLAKE_BAD_USAGE,
                    "this stream belongs to the process that forked: run the query in the child");
    }
    return errno_of_status[reader->spare->failure];
}

static int get_next(struct ArrowArrayStream *self, struct ArrowArray *out) {
    out->release = NULL;
    int code = check_health(self->private_data);
    if (!code) {
        PyThreadState *state = gil_release_if_held();
        code = read_batch(self->private_data, out);
        gil_restore(state);
    }
    return code;
}

static int get_schema(struct ArrowArrayStream *self, struct ArrowSchema *out) {
    Reader *reader = self->private_data;
    struct ArrowArrayStream *stream = &reader->started->stream;
    int code = stream->get_schema(stream, out);
    return code ? fail_like(reader, stream, code) : 0;
}

static const char *get_last_error(struct ArrowArrayStream *self) {
    return ((Reader *)self->private_data)->spare->error.message;
}

static void release(struct ArrowArrayStream *self) {
    Reader *reader = self->private_data;
    if (reader->claimed && !run_is_inherited(reader->claimed)) {
        interrupt_unwatch(reader->ticket);
        // A reader that stops early, as under a LIMIT of its own, still hears of the warnings.
        if (!reader->claimed->has_ended && reader->claimed->stream.release) {
            run_stop(reader->claimed);
            warn(reader);
        }
    }
    run_release(reader->started);
    run_release(reader->spare);
    free(reader);
    self->release = NULL;
}

bool reader_open(Run *started, Run *spare, struct ArrowArrayStream *stream) {
    Reader *reader = malloc(sizeof *reader);
    if (reader) {
        *reader = (Reader){run_retain(started), run_retain(spare), .ticket = NOT_WATCHED};
        *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, reader};
    }
    return reader != NULL;
}
