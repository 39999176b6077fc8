#include "native/run.h"

#include "native/interpreter.h"
#include "native/interrupt.h"

Run *run_create(EsqlakeQuery *query) {
    Run *run = malloc(sizeof *run);
    if (run) {
        *run = (Run){.references = 1, .process = getpid(), .query = query};
    } else {
        esqlake_query_free(query);
    }
    return run;
}

Run *run_retain(Run *run) {
    run->references++;
    return run;
}

bool run_is_inherited(const Run *run) {
    return run->process != getpid();
}

void run_release(Run *run) {
    if (--run->references > 0 || run_is_inherited(run)) {
        return;
    }
    PyThreadState *state = gil_release_if_held();
    if (run->stream.release) {
        run->stream.release(&run->stream);
    }
    esqlake_query_free(run->query);
    free(run);
    gil_restore(state);
}

int run_watch(const Run *run) {
    return run->is_interruptible ? interrupt_watch(run->query) : NOT_WATCHED;
}

EsqlakeStatus run_start(Run *run, EsqlakeError *error) {
    PyThreadState *state = gil_release_if_held();
    int ticket = run_watch(run);
    EsqlakeStatus status = esqlake_query_stream(run->query, &run->stream, error);
    interrupt_unwatch(ticket);
    gil_restore(state);
    return status;
}

void run_stop(Run *run) {
    if (run->has_ended || !run->stream.release || run_is_inherited(run)) {
        return;
    }
    PyThreadState *state = gil_release_if_held();
    // The next call of a cancelled stream waits for the query to end, and fails.
    esqlake_query_cancel(run->query);
    struct ArrowArray none;
    run->stream.get_next(&run->stream, &none);
    run->has_ended = true;
    gil_restore(state);
}
