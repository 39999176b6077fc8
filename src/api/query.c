#include "api/query.h"

#include <stdlib.h>

#include "api/failure.h"
#include "base/parallel.h"
#include "output/display.h"

static Status set_up(EsqlakeQuery *query, Str text, Error *error) {
    if (text.length > MAX_QUERY_BYTES) {
        return FAIL(error, STATUS_BAD_QUERY, "the query is longer than %d MB",
                    MAX_QUERY_BYTES >> 20);
    }
    Context *context = &query->context;
    context->threads = query->engine->threads;
    context->access = query->engine->access;
    query->wants_profile = query->engine->profile;
    TRY_ALLOC(context->budget =
                  budget_create_within(query->engine->queries_budget, query->engine->memory_limit));
    query->arena.budget = context->budget;
    TRY(LIST_APPEND(&query->arena, &context->pragmas, &query->engine->pragmas));
    TRY_ALLOC(context->query.data = arena_c_string(&query->arena, text));
    context->query.length = text.length;
    return STATUS_OK;
}

EsqlakeStatus esqlake_query_create(EsqlakeEngine *engine, const char *text, EsqlakeQuery **query,
                                   EsqlakeError *error) {
    *query = NULL;
    Error cause = {0};
    EsqlakeQuery *created = calloc(1, sizeof *created);
    if (!created) {
        return failure_report(STATUS_NO_MEMORY, &cause, NULL, error);
    }
    created->references = 1;
    created->engine = engine;
    engine->references++;
    pthread_mutex_init(&created->context.warnings_lock, NULL);
    Status status = set_up(created, str_from(text), &cause);
    if (!status) {
        *query = created;
        return ESQLAKE_OK;
    }
    EsqlakeStatus reported =
        failure_report(status, &cause, created->context.budget ? &created->context : NULL, error);
    esqlake_query_free(created);
    return reported;
}

void esqlake_query_free(EsqlakeQuery *query) {
    if (!query || atomic_fetch_sub(&query->references, 1) > 1) {
        return;
    }
    if (query->context.budget) {
        arena_free(&query->arena);
        budget_destroy(query->context.budget);
    }
    pthread_mutex_destroy(&query->context.warnings_lock);
    esqlake_close(query->engine);
    free(query);
}

Status query_start(EsqlakeQuery *query, Error *error) {
    if (query->has_run) {
        return FAIL(error, STATUS_BAD_QUERY, "a query runs only once: create another");
    }
    query->has_run = true;
    query->started = monotonic_nanos();
    return STATUS_OK;
}

void esqlake_query_cancel(EsqlakeQuery *query) {
    query->cancelled = true;
    query->context.cancelled = true;
}

EsqlakeProgress esqlake_query_progress(const EsqlakeQuery *query) {
    const Context *context = &query->context;
    EsqlakeProgress progress = {.rows_read = context->counters[COUNTER_ROWS_READ],
                                .bytes_read = context->counters[COUNTER_BYTES_READ],
                                .rows_out = context->rows_out};
    bool counts_work = context->work_total > 0;
    double total = (double)(counts_work ? context->work_total : context->input_bytes);
    double done = (double)(counts_work ? context->work_done : progress.bytes_read);
    progress.done = total > 0 ? MIN(done / total, 1) : -1;
    return progress;
}

bool esqlake_query_reads_pipe(const EsqlakeQuery *query) {
    return query->reads_pipe;
}

bool esqlake_query_is_partial(const EsqlakeQuery *query) {
    return query->context.is_partial;
}

// Warnings quote the query and its data, yet each must stay one harmless line.
static void make_printable(Warning *warning) {
    Warning printable = {0};
    display_append(printable.message, sizeof printable.message, str_from(warning->message));
    if (strcmp(printable.message, warning->message) != 0) {
        *warning = printable;
    }
}

const char *esqlake_query_warning(const EsqlakeQuery *query, size_t index) {
    Context *context = (Context *)&query->context;
    pthread_mutex_lock(&context->warnings_lock);
    Warning *warning = index < context->warning_count ? &context->warnings[index] : NULL;
    if (warning) {
        make_printable(warning);
    }
    pthread_mutex_unlock(&context->warnings_lock);
    return warning ? warning->message : NULL;
}

const char *esqlake_query_profile(const EsqlakeQuery *query) {
    return query->profile;
}
