#include "sandbox.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <unistd.h>

enum {
    TICK_MICROS = 500000, // a query is cancelled at the first tick
    FATAL_TICKS = 40,
    MAX_OUTPUT_BYTES = 256 << 10,
};

static EsqlakeEngine *engine;
static _Atomic(EsqlakeQuery *) running;
static atomic_int ticks;

__attribute__((used, section("__libfuzzer_extra_counters"))) static uint8_t outcomes[4096];

void sandbox_fail(const char *condition, const char *file, int line) {
    (void)fprintf(stderr, "%s:%d: ERROR: it is false that %s\n", file, line, condition);
    abort();
}

static void tick(UNUSED int number) {
    EsqlakeQuery *query = running;
    if (query) {
        esqlake_query_cancel(query);
    }
    if (++ticks == FATAL_TICKS) {
        abort();
    }
}

void sandbox_open(void) {
    EsqlakeConfig config = {.catalog = "catalog.json",
                            .threads = 1,
                            .memory_limit = "64MB",
                            .pragmas = (const char *[]){"temp_directory=.", "seed=1", NULL},
                            .restricted = true,
                            .allow = (const char *[]){".", NULL}};
    REQUIRE(esqlake_open(&config, &engine, NULL) == ESQLAKE_OK);
    struct sigaction action = {.sa_handler = tick, .sa_flags = SA_RESTART};
    REQUIRE(sigaction(SIGPROF, &action, NULL) == 0);
}

EsqlakeEngine *sandbox_engine(void) {
    return engine;
}

void sandbox_begin_input(void) {
    struct timeval period = {.tv_usec = TICK_MICROS};
    REQUIRE(setitimer(ITIMER_PROF, &(struct itimerval){period, period}, NULL) == 0);
    ticks = 0;
}

EsqlakeQuery *sandbox_create_query(Str text) {
    char *terminated = strndup(text.data, text.length);
    EsqlakeQuery *query;
    REQUIRE(terminated && esqlake_query_create(engine, terminated, &query, NULL) == ESQLAKE_OK);
    free(terminated);
    running = query;
    return query;
}

void sandbox_free_query(EsqlakeQuery *query) {
    running = NULL;
    esqlake_query_free(query);
}

// What a message quotes, and its numbers, are left out: they would make every outcome new.
void sandbox_note_outcome(EsqlakeStatus status, const EsqlakeError *error) {
    REQUIRE(status == ESQLAKE_OK || error->message[0]);
    Str rest = status ? str_from(error->message) : STR_EMPTY;
    Str line = STR_EMPTY;
    (void)str_split(&rest, '\n', &line);
    size_t outcome = status;
    for (Str word; str_split(&line, ' ', &word);) {
        bool is_plain = word.length && islower((uint8_t)word.data[0]) &&
                        islower((uint8_t)word.data[word.length - 1]);
        outcome = is_plain ? outcome * 31 + word.length : outcome;
    }
    outcomes[outcome % sizeof outcomes] = 1;
}

static int discard(void *written, UNUSED const void *bytes, size_t size) {
    return (*(size_t *)written += size) > MAX_OUTPUT_BYTES ? EPIPE : 0;
}

EsqlakeStatus sandbox_run(EsqlakeQuery *query, uint64_t choice) {
    static const char *const formats[] = {"json", "arrow",  "csv",   "arrow",
                                          "json", "ndjson", "table", "parquet"};
    EsqlakeOutput output = {
        .format = formats[choice % COUNT_OF(formats)], .write = discard, .user = &(size_t){0}};
    EsqlakeError error;
    EsqlakeStatus status = esqlake_query_write(query, &output, &error);
    sandbox_note_outcome(status, &error);
    sandbox_free_query(query);
    return status;
}

// Emptying a file first would have some file systems flush it.
void write_file(const char *path, Str bytes) {
    int file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    REQUIRE(file >= 0 && write(file, bytes.data, bytes.length) == (ssize_t)bytes.length);
    REQUIRE(ftruncate(file, (off_t)bytes.length) == 0 && close(file) == 0);
}

Str read_file(const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    struct stat info;
    REQUIRE(file >= 0 && fstat(file, &info) == 0);
    char *bytes = malloc((size_t)info.st_size);
    REQUIRE(bytes && read(file, bytes, (size_t)info.st_size) == info.st_size && close(file) == 0);
    return (Str){bytes, (size_t)info.st_size};
}

uint64_t choice_of(Str input) {
    uint64_t choice = 0;
    for (size_t i = 0; i < input.length; i++) {
        choice = (choice ^ (uint8_t)input.data[i]) * 0x9E3779B97F4A7C15;
    }
    return choice >> 32;
}
