#include "server/settings.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/number.h"
#include "base/options.h"
#include "base/parallel.h"
#include "base/text_file.h"
#include "common/complaints.h"
#include "server/token.h"

const char server_options_help[] =
    "Usage: esqlake serve [options]\n"
    "\n"
    "Answers Elasticsearch's _query API and Arrow Flight SQL, and has a console at /ui.\n"
    "With neither --http nor --flight it listens on 127.0.0.1:9280 and 127.0.0.1:8815.\n"
    "\n"
    "      --http HOST:PORT       an address other than loopback needs a token\n"
    "      --flight HOST:PORT\n"
    "      --allow PREFIX         a folder or URL that clients may read; may be repeated\n"
    "      --token-file FILE      the secret that clients must present; or set $ESQLAKE_TOKEN\n"
    "      --tls-cert FILE        a certificate chain, as PEM\n"
    "      --tls-key FILE\n"
    "      --max-body SIZE        of a request; by default 8MB\n"
    "      --max-connections N    on each address; by default 512\n"
    "      --max-running N        queries at a time; by default, four for each core\n"
    "      --max-queued N         queries that wait for their turn; by default 256\n"
    "      --max-rows N           a larger result is an error; by default 1000000000\n"
    "      --query-timeout TIME   by default 1h\n"
    "      --idle-timeout TIME    for a client to send a request or take a reply; by default 60s\n"
    "      --drain-timeout TIME   for queries to end after SIGTERM; by default 25s\n"
    "      --total-memory SIZE    for all queries together; by default, 80% of the memory\n"
    "      --async-memory SIZE    for the results of async queries; by default 256MB\n";

// The options that are parsed once all are known.
typedef struct {
    const char *token_file;
    const char *max_body;
    const char *max_rows;
    const char *query_timeout;
    const char *idle_timeout;
    const char *drain_timeout;
    const char *async_memory;
} Texts;

bool parse_duration(Str text, uint64_t *nanos) {
    static const struct {
        const char *name;
        double nanos;
    } units[] = {{"nanos", 1}, {"micros", 1e3}, {"ms", 1e6},   {"s", 1e9},
                 {"m", 60e9},  {"h", 3600e9},   {"d", 86400e9}};
    size_t digits = 0;
    while (digits < text.length && (is_digit(text.data[digits]) || text.data[digits] == '.')) {
        digits++;
    }
    double number;
    if (!parse_double(str_slice(text, 0, digits), &number)) {
        return false;
    }
    Str unit = str_slice(text, digits, text.length);
    for (size_t i = 0; i < COUNT_OF(units); i++) {
        if (str_is(unit, units[i].name) || (number == 0 && !unit.length)) {
            *nanos = (uint64_t)MIN(number * units[i].nanos, 0x1p62);
            return true;
        }
    }
    return false;
}

static Status read_duration(const char *name, const char *text, uint64_t *nanos, Error *error) {
    return parse_duration(str_from(text), nanos) && *nanos
               ? STATUS_OK
               : FAIL(error, STATUS_BAD_QUERY, "option [%s] must be a time such as 30s, not [%s]",
                      name, text);
}

static Status read_limits(const Texts *texts, Limits *limits, Error *error) {
    Option given[] = {{"--max-body", texts->max_body},
                      {"--async-memory", texts->async_memory},
                      {"--max-rows", texts->max_rows}};
    Options options = {.items = given, .count = COUNT_OF(given)};
    int64_t rows = 0;
    TRY(options_size(&options, "--max-body", &limits->body_bytes, error));
    TRY(options_size(&options, "--async-memory", &limits->async_bytes, error));
    TRY(options_integer(&options, "--max-rows", 0, INT64_MAX, &rows, error));
    limits->rows = (uint64_t)rows;
    TRY(read_duration("--query-timeout", texts->query_timeout, &limits->query_nanos, error));
    TRY(read_duration("--idle-timeout", texts->idle_timeout, &limits->idle_nanos, error));
    return read_duration("--drain-timeout", texts->drain_timeout, &limits->drain_nanos, error);
}

static int read_token(Settings *settings, const char *path, Str *token) {
    Error error = {.message = "out of memory"};
    if (path && text_file_read(path, MAX_SETTINGS_BYTES, &settings->token, &error)) {
        return complain(EXIT_FAILURE, "cannot read [%s]: %s", path, error.message);
    }
    const char *text = path ? settings->token : getenv("ESQLAKE_TOKEN");
    if (!text) {
        return EXIT_SUCCESS;
    }
    *token = str_trim(str_from(text));
    bool fits = token->length >= LEAST_TOKEN_BYTES && token->length <= MOST_TOKEN_BYTES;
    for (size_t i = 0; i < token->length; i++) {
        fits &= token->data[i] > ' ' && token->data[i] <= '~';
    }
    return fits ? EXIT_SUCCESS
                : complain(EXIT_WRONG_USAGE,
                           "the token must be %d to %d ASCII characters without spaces; "
                           "`openssl rand -hex 24` makes one",
                           LEAST_TOKEN_BYTES, MOST_TOKEN_BYTES);
}

static int complete(Settings *settings, const Texts *texts, Server *server) {
    if (settings->line.operand_count) {
        return complain(EXIT_WRONG_USAGE, "unexpected [%s]; see esqlake serve --help",
                        settings->line.operands[0]);
    }
    if (!server->tls_certificate != !server->tls_key) {
        return complain(EXIT_WRONG_USAGE, "--tls-cert and --tls-key go together");
    }
    Error error = {0};
    if (read_limits(texts, &server->limits, &error)) {
        return complain(EXIT_WRONG_USAGE, "%s", error.message);
    }
    if (!settings->addresses[PROTOCOL_HTTP] && !settings->addresses[PROTOCOL_FLIGHT]) {
        settings->addresses[PROTOCOL_HTTP] = "127.0.0.1:9280";
        settings->addresses[PROTOCOL_FLIGHT] = "127.0.0.1:8815";
    }
    settings->line.config.restricted = true;
    settings->line.config.allow = settings->allow.items;
    return read_token(settings, texts->token_file, &server->token);
}

int settings_read(Settings *settings, Server *server, int count, char **words) {
    *settings = (Settings){0};
    Limits *limits = &server->limits;
    *limits = (Limits){.connections = 512, .running = 4 * parallel_core_count(), .queued = 256};
    Texts texts = {.max_body = "8MB",
                   .max_rows = "1000000000",
                   .query_timeout = "1h",
                   .idle_timeout = "60s",
                   .drain_timeout = "25s",
                   .async_memory = "256MB"};
    const Flag flags[] = {
        {"http", .text = &settings->addresses[PROTOCOL_HTTP]},
        {"flight", .text = &settings->addresses[PROTOCOL_FLIGHT]},
        {"allow", .list = &settings->allow},
        {"token-file", .text = &texts.token_file},
        {"tls-cert", .text = &server->tls_certificate},
        {"tls-key", .text = &server->tls_key},
        {"max-body", .text = &texts.max_body},
        {"max-connections", .number = &limits->connections},
        {"max-running", .number = &limits->running},
        {"max-queued", .number = &limits->queued},
        {"max-rows", .text = &texts.max_rows},
        {"query-timeout", .text = &texts.query_timeout},
        {"idle-timeout", .text = &texts.idle_timeout},
        {"drain-timeout", .text = &texts.drain_timeout},
        {"total-memory", .text = &settings->line.config.total_memory_limit},
        {"async-memory", .text = &texts.async_memory},
        {0},
    };
    int exit_status = command_line_parse(&settings->line, flags, count, words);
    return exit_status ? exit_status : complete(settings, &texts, server);
}

void settings_free(Settings *settings) {
    command_line_free(&settings->line);
    free(settings->token);
}
