// Runs queries over and over, with one allocation after another failing:
//
//     allocation_sweep TRIES WAY THREADS MEMORY CATALOG QUERY...
//
// TRIES is how many of a query's allocations are picked, evenly. WAY is an output format, `stream`,
// `describe`, or `all_calls`, which goes through the rest of the API on an engine of its own.
// Each try must say that memory ran out, or give the very answer of an undisturbed run. Leaks are
// for the sanitizer to report.
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "esqlake/esqlake.h"
#include "failing_malloc.h"

#define TRY(call)                       \
    do {                                \
        EsqlakeStatus failure = (call); \
        if (failure) {                  \
            return failure;             \
        }                               \
    } while (0)

typedef struct {
    size_t tries;
    const char *way;
    EsqlakeConfig config;
    EsqlakeEngine *engine;
    const char *text;
} Sweep;

typedef struct {
    EsqlakeStatus status;
    EsqlakeError error;
    uint64_t digest; // of all that the caller was given
} Outcome;

static int digest_bytes(void *outcome, const void *bytes, size_t size) {
    uint64_t digest = ((Outcome *)outcome)->digest;
    for (size_t i = 0; i < size; i++) {
        digest = (digest + ((const uint8_t *)bytes)[i] + 1) * 0x100000001B3;
    }
    ((Outcome *)outcome)->digest = digest;
    return 0;
}

static void digest_text(Outcome *outcome, const char *text) {
    digest_bytes(outcome, text, strlen(text));
}

static void take_schema(Outcome *outcome, struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++) {
        digest_text(outcome, schema->children[i]->name);
        digest_text(outcome, schema->children[i]->format);
    }
    schema->release(schema);
}

static EsqlakeStatus describe(EsqlakeQuery *query, Outcome *outcome) {
    struct ArrowSchema schema, parameters = {0};
    EsqlakeStatus status = esqlake_query_describe(query, &schema, &parameters, &outcome->error);
    if (!status) {
        take_schema(outcome, &schema);
    }
    if (parameters.release) {
        take_schema(outcome, &parameters);
    }
    return status;
}

static EsqlakeStatus read_stream(EsqlakeQuery *query, Outcome *outcome) {
    struct ArrowArrayStream stream;
    TRY(esqlake_query_stream(query, &stream, &outcome->error));
    struct ArrowSchema schema;
    int code = stream.get_schema(&stream, &schema);
    if (!code) {
        take_schema(outcome, &schema);
    }
    for (struct ArrowArray batch;
         !code && !(code = stream.get_next(&stream, &batch)) && batch.release;) {
        outcome->digest += (uint64_t)batch.length;
        batch.release(&batch);
    }
    if (code) {
        (void)snprintf(outcome->error.message, sizeof outcome->error.message, "%s",
                       stream.get_last_error(&stream));
    }
    stream.release(&stream);
    return code ? ESQLAKE_IO : ESQLAKE_OK;
}

static EsqlakeStatus write_as(const char *format, EsqlakeQuery *query, Outcome *outcome) {
    EsqlakeOutput output = {.format = format, .write = digest_bytes, .user = outcome};
    static const char *const without_time[] = {"footer=false", NULL};
    output.options = strcmp(format, "json") == 0 ? without_time : NULL;
    return esqlake_query_write(query, &output, &outcome->error);
}

static EsqlakeStatus take_text(EsqlakeStatus status, char **text, Outcome *outcome) {
    if (!status) {
        digest_text(outcome, *text);
        free(*text);
    }
    return status;
}

static EsqlakeStatus make_all_calls(EsqlakeEngine *engine, EsqlakeQuery *query, Outcome *outcome) {
    static const char *const settings[] = {
        "time_zone=+01:00", "profile=true", "pragma.seed=2",
        "filter={\"bool\": {\"must_not\": {\"range\": {\"status\": {\"gte\": 500}}}}}", NULL};
    EsqlakeError *error = &outcome->error;
    char *text;
    TRY(take_text(esqlake_function_help("concat", &text, error), &text, outcome));
    for (EsqlakeNames kind = 0; kind <= ESQLAKE_NAMES_OF_SOURCES; kind++) {
        TRY(take_text(esqlake_list_names(engine, kind, &text, error), &text, outcome));
    }
    TRY(esqlake_query_configure(query, settings, error));
    TRY(esqlake_query_bind_text(query, "text", "api", error));
    TRY(esqlake_query_bind_json(query, "list", "[\"longer than sixteen bytes\", \"b\"]", error));
    TRY(esqlake_query_bind_name(query, "name", "status", false, error));
    TRY(write_as("csv", query, outcome));
    outcome->digest += esqlake_query_profile(query) != NULL;
    return ESQLAKE_OK;
}

static EsqlakeStatus run_query(const Sweep *sweep, EsqlakeEngine *engine, Outcome *outcome) {
    EsqlakeQuery *query;
    TRY(esqlake_query_create(engine, sweep->text, &query, &outcome->error));
    EsqlakeStatus status = strcmp(sweep->way, "stream") == 0     ? read_stream(query, outcome)
                           : strcmp(sweep->way, "describe") == 0 ? describe(query, outcome)
                           : strcmp(sweep->way, "all_calls") == 0
                               ? make_all_calls(engine, query, outcome)
                               : write_as(sweep->way, query, outcome);
    for (size_t i = 0; esqlake_query_warning(query, i); i++) {
        digest_text(outcome, esqlake_query_warning(query, i));
    }
    esqlake_query_free(query);
    return status;
}

static EsqlakeStatus run_once(const Sweep *sweep, Outcome *outcome) {
    if (strcmp(sweep->way, "all_calls") != 0) {
        return run_query(sweep, sweep->engine, outcome);
    }
    EsqlakeEngine *engine;
    TRY(esqlake_open(&sweep->config, &engine, &outcome->error));
    EsqlakeStatus status = run_query(sweep, engine, outcome);
    esqlake_close(engine);
    return status;
}

static size_t try_failing(const Sweep *sweep, size_t failing, bool lasts, Outcome *outcome) {
    *outcome = (Outcome){0};
    allocations_start(failing, lasts);
    outcome->status = run_once(sweep, outcome);
    return allocations_stop();
}

static int lowest_free_descriptor(void) {
    int descriptor = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    close(descriptor);
    return descriptor;
}

static bool is_same(const Outcome *a, const Outcome *b) {
    return a->status == b->status &&
           (a->status ? strcmp(a->error.message, b->error.message) == 0 : a->digest == b->digest);
}

// Prints a line for each bad try, and one with the counts.
static void sweep_query(const Sweep *sweep) {
    Outcome expected, actual;
    try_failing(sweep, SIZE_MAX, false, &expected); // loads the plugins
    size_t count = try_failing(sweep, SIZE_MAX, false, &expected);
    size_t tries = sweep->tries < count ? sweep->tries : count, refusals = 0;
    int descriptor = lowest_free_descriptor();
    for (size_t i = 0; i < 2 * tries; i++) {
        size_t failing = i * count / (2 * tries);
        try_failing(sweep, failing, i % 2, &actual);
        if (actual.status && strstr(actual.error.message, "out of memory")) {
            refusals++;
        } else if (!is_same(&actual, &expected)) {
            printf("fault: allocation %zu%s: %.200s\n", failing, i % 2 ? " and on" : "",
                   actual.status ? actual.error.message : "another answer");
        }
    }
    try_failing(sweep, SIZE_MAX, false, &actual);
    if (!is_same(&actual, &expected) || lowest_free_descriptor() != descriptor) {
        printf("fault: the engine is not as it was\n");
    }
    printf("status %d, %zu tries, %zu refusals\n", expected.status, 2 * tries, refusals);
}

int main(int count, char **words) {
    enum { TRIES = 1, WAY, THREADS, MEMORY, CATALOG, QUERIES };
    if (count <= QUERIES) {
        return EXIT_FAILURE;
    }
    Sweep sweep = {.tries = strtoull(words[TRIES], NULL, 10),
                   .way = words[WAY],
                   .config = {.catalog = words[CATALOG],
                              .threads = (unsigned)strtoul(words[THREADS], NULL, 10),
                              .memory_limit = words[MEMORY],
                              .pragmas = (const char *[]){"seed=1", NULL}}};
    if (esqlake_open(&sweep.config, &sweep.engine, NULL)) {
        return EXIT_FAILURE;
    }
    for (int i = QUERIES; i < count; i++) {
        sweep.text = words[i];
        printf("query: %s\n", sweep.text);
        (void)fflush(stdout);
        sweep_query(&sweep);
    }
    esqlake_close(sweep.engine);
    return fflush(stdout);
}
