// Exercises the C API as a program would, through the shared library. It runs in tests/data.
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "esqlake/esqlake.h"

#define CHECK(condition) check(condition, #condition, __LINE__)

// Thirty million rows from no file, in many pages.
#define TEN "[0, 1, 2, 3, 4, 5, 6, 7, 8, 9]"
#define MANY_ROWS                                                                          \
    "ROW a = [0, 1, 2], b = " TEN " | EVAL c = b, d = b, e = b, f = b, g = b, h = b "      \
    "| MV_EXPAND a | MV_EXPAND b | MV_EXPAND c | MV_EXPAND d | MV_EXPAND e | MV_EXPAND f " \
    "| MV_EXPAND g | MV_EXPAND h"

static EsqlakeError error;

static void check(bool holds, const char *condition, int line) {
    if (!holds) {
        (void)fprintf(stderr, "line %d: %s\nlast error: %s\n", line, condition, error.message);
        abort();
    }
}

typedef struct {
    char text[1024];
    size_t length;
    int calls;
    int reply;
    bool interrupts;
} Capture;

static int capture_bytes(void *user, const void *bytes, size_t size) {
    Capture *capture = user;
    capture->calls++;
    if (size < sizeof capture->text - capture->length) {
        memcpy(capture->text + capture->length, bytes, size);
        capture->length += size;
    }
    return capture->interrupts ? raise(SIGUSR1) : capture->reply;
}

static EsqlakeQuery *create(EsqlakeEngine *engine, const char *text) {
    EsqlakeQuery *query;
    CHECK(esqlake_query_create(engine, text, &query, NULL) == ESQLAKE_OK);
    return query;
}

static EsqlakeStatus write_csv(EsqlakeQuery *query, Capture *capture, EsqlakeError *failure) {
    EsqlakeOutput output = {.format = "csv", .write = capture_bytes, .user = capture};
    return esqlake_query_write(query, &output, failure);
}

static void test_settings(void) {
    EsqlakeEngine *other;
    EsqlakeConfig config = {.pragmas = (const char *[]){"disabel=all", NULL}};
    CHECK(esqlake_open(&config, &other, &error) == ESQLAKE_BAD_USAGE && !other);
    CHECK(strstr(error.message, "disabel") != NULL);
    CHECK(esqlake_open(&(EsqlakeConfig){.memory_limit = "lots"}, &other, NULL) ==
          ESQLAKE_BAD_USAGE);
    CHECK(esqlake_open(&(EsqlakeConfig){.catalog = "absent.json"}, &other, NULL) == ESQLAKE_IO);
}

static void test_parameters_warnings_and_profile(EsqlakeEngine *engine) {
    EsqlakeQuery *query = create(engine, "ROW a = ?, b = ?, c = ? / 0");
    CHECK(esqlake_query_bind_text(query, NULL, "x\" | DROP a", &error) == ESQLAKE_OK);
    CHECK(esqlake_query_bind_json(query, NULL, "{}", &error) == ESQLAKE_BAD_USAGE);
    CHECK(esqlake_query_bind_json(query, NULL, "[1, 2.5]", &error) == ESQLAKE_OK);
    CHECK(esqlake_query_bind_json(query, NULL, "7", &error) == ESQLAKE_OK);
    Capture capture = {0};
    CHECK(write_csv(query, &capture, &error) == ESQLAKE_OK);
    CHECK(strcmp(capture.text, "a,b,c\n\"x\"\" | DROP a\",\"[1.0,2.5]\",\n") == 0);
    CHECK(esqlake_query_warning(query, 0) && !esqlake_query_warning(query, 20));
    CHECK(strstr(esqlake_query_profile(query), "\"peak_memory\":") != NULL);
    CHECK(write_csv(query, &capture, &error) == ESQLAKE_BAD_USAGE);
    esqlake_query_free(query);
}

static void test_error_has_place(EsqlakeEngine *engine) {
    EsqlakeQuery *query = create(engine, "ROW a = \"é\"\n| EVAL b = \"é\", c = nope");
    struct ArrowArrayStream stream;
    CHECK(esqlake_query_stream(query, &stream, &error) == ESQLAKE_BAD_QUERY && !stream.release);
    CHECK(error.line == 2 && error.column == 21);
    esqlake_query_free(query);
}

static void test_callback_ends_query(EsqlakeEngine *engine) {
    const int replies[] = {EPIPE, ENOSPC};
    for (size_t i = 0; i < 2; i++) {
        EsqlakeQuery *query = create(engine, MANY_ROWS);
        Capture capture = {.reply = replies[i]};
        CHECK(write_csv(query, &capture, &error) == (i ? ESQLAKE_IO : ESQLAKE_OK));
        CHECK(capture.calls == 1);
        esqlake_query_free(query);
    }
}

static EsqlakeQuery *interrupted;

static void cancel_on_signal(int number) {
    (void)number;
    esqlake_query_cancel(interrupted); // NOLINT(bugprone-signal-handler,cert-sig30-c): it is safe
}

static void test_cancel(EsqlakeEngine *engine) {
    Capture capture = {0};
    EsqlakeQuery *query = create(engine, "ROW a = 1");
    esqlake_query_cancel(query);
    CHECK(write_csv(query, &capture, &error) == ESQLAKE_CANCELLED && capture.calls == 0);
    esqlake_query_free(query);

    interrupted = create(engine, MANY_ROWS);
    capture.interrupts = true;
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = cancel_on_signal}, NULL) == 0);
    CHECK(write_csv(interrupted, &capture, &error) == ESQLAKE_CANCELLED);
    esqlake_query_free(interrupted);
}

static void test_stream_stops(EsqlakeEngine *engine) {
    for (int cancel = 0; cancel < 2; cancel++) {
        EsqlakeQuery *query = create(engine, MANY_ROWS);
        struct ArrowArrayStream stream;
        struct ArrowArray batch;
        CHECK(esqlake_query_stream(query, &stream, &error) == ESQLAKE_OK);
        CHECK(stream.get_next(&stream, &batch) == 0 && batch.length > 0);
        batch.release(&batch);
        if (cancel) {
            esqlake_query_cancel(query);
            CHECK(stream.get_next(&stream, &batch) == ECANCELED);
            CHECK(stream.get_next(&stream, &batch) == ECANCELED);
            CHECK(strstr(stream.get_last_error(&stream), "cancelled") != NULL);
        }
        stream.release(&stream);
        CHECK(!stream.release && !esqlake_query_profile(query));
        esqlake_query_free(query);
    }
}

static void test_arrays_outlive_everything(void) {
    EsqlakeEngine *own;
    CHECK(esqlake_open(&(EsqlakeConfig){.catalog = "catalog.json"}, &own, &error) == ESQLAKE_OK);
    EsqlakeQuery *query = create(own, "FROM requests | WHERE id < 4 | KEEP id, ports");
    esqlake_close(own);
    struct ArrowArrayStream stream;
    CHECK(esqlake_query_stream(query, &stream, &error) == ESQLAKE_OK);
    esqlake_query_free(query);

    struct ArrowArray batch;
    struct ArrowArray end;
    struct ArrowSchema schema;
    CHECK(stream.get_next(&stream, &batch) == 0 && batch.length == 3);
    CHECK(stream.get_next(&stream, &end) == 0 && !end.release);
    CHECK(stream.get_schema(&stream, &schema) == 0);
    stream.release(&stream);
    CHECK(strcmp(schema.children[1]->name, "ports") == 0);
    CHECK(strcmp(schema.children[1]->format, "+l") == 0);
    schema.release(&schema);

    struct ArrowArray ports = *batch.children[1];
    batch.children[1]->release = NULL;
    batch.release(&batch);
    CHECK(ports.null_count == 1);
    CHECK(memcmp(ports.buffers[1], (int32_t[]){0, 2, 3, 3}, 16) == 0);
    CHECK(memcmp(ports.children[0]->buffers[1], (int32_t[]){80, 443, 443}, 12) == 0);
    ports.release(&ports);
}

static void *count_requests(void *engine) {
    for (int i = 0; i < 10; i++) {
        EsqlakeQuery *query = create(engine, "FROM requests | STATS n = COUNT(*), s = SUM(id)");
        Capture capture = {0};
        CHECK(write_csv(query, &capture, NULL) == ESQLAKE_OK);
        CHECK(strcmp(capture.text, "n,s\n8,36\n") == 0);
        esqlake_query_free(query);
    }
    return NULL;
}

static void test_queries_side_by_side(EsqlakeEngine *engine) {
    pthread_t threads[4];
    for (size_t i = 0; i < 4; i++) {
        CHECK(pthread_create(&threads[i], NULL, count_requests, engine) == 0);
    }
    for (size_t i = 0; i < 4; i++) {
        pthread_join(threads[i], NULL);
    }
}

int main(void) {
    EsqlakeEngine *engine;
    EsqlakeConfig config = {.catalog = "catalog.json", .threads = 3, .profile = true};
    CHECK(esqlake_open(&config, &engine, &error) == ESQLAKE_OK);
    test_queries_side_by_side(engine);
    test_settings();
    test_parameters_warnings_and_profile(engine);
    test_error_has_place(engine);
    test_callback_ends_query(engine);
    test_cancel(engine);
    test_stream_stops(engine);
    test_arrays_outlive_everything();
    esqlake_close(engine);
    return puts("passed") < 0;
}
