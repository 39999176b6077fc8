// The esqlake command: one query, through the public API.
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/arguments.h"
#include "cli/signals.h"
#include "common/complaints.h"
#include "common/destination.h"

static int read_query_file(const char *path, char **text) {
    FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
    if (!file) {
        return complain(EXIT_FAILURE, "cannot read [%s]: %s", path, strerror(errno));
    }
    size_t capacity = 0;
    ssize_t length = getdelim(text, &capacity, '\0', file);
    int exit_status = EXIT_SUCCESS;
    if (length < 0) {
        exit_status = complain(EXIT_FAILURE, "cannot read [%s]: %s", path,
                               feof(file) ? "it is empty" : strerror(errno));
    } else if ((*text)[length - 1] == '\0') {
        exit_status = complain(EXIT_FAILURE, "[%s] holds a NUL byte: save it as UTF-8", path);
    } else if (strncmp(*text, "\uFEFF", 3) == 0) {
        memmove(*text, *text + 3, (size_t)length - 2);
    }
    if (file != stdin) {
        (void)fclose(file);
    }
    return exit_status;
}

static int bind_parameter(EsqlakeQuery *query, const char *setting) {
    const char *value = strchr(setting, '=') + 1;
    char *name = strndup(setting, (size_t)(value - 1 - setting));
    if (!name) {
        return complain(EXIT_FAILURE, "out of memory");
    }
    EsqlakeError error;
    EsqlakeStatus status = esqlake_query_bind_json(query, name, value, &error);
    if (status == ESQLAKE_BAD_USAGE) {
        status = esqlake_query_bind_text(query, name, value, &error);
    }
    free(name);
    return complain_if_failed(status, &error);
}

static int write_result(EsqlakeQuery *query, const Arguments *arguments) {
    const char *place = arguments->output_file ? arguments->output_file : "standard output";
    static Destination destination;
    signals_guard(query, destination.draft);
    int code = destination_open(&destination, arguments->output_file);
    if (code) {
        signals_end_query();
        return complain(EXIT_FAILURE, "cannot write [%s]: %s", place, strerror(code));
    }
    EsqlakeOutput output = {.format = arguments->format,
                            .options = arguments->format_options.items,
                            .write = destination_write,
                            .user = &destination};
    if (!output.format) {
        output.format = isatty(destination.descriptor) ? "table" : "csv";
    }
    EsqlakeError error;
    EsqlakeStatus status = esqlake_query_write(query, &output, &error);
    signals_end_query();
    for (size_t i = 0; esqlake_query_warning(query, i); i++) {
        (void)fprintf(stderr, "warning: %s\n", esqlake_query_warning(query, i));
    }
    if (status) {
        destination_discard(&destination);
        return complain_if_failed(status, &error);
    }
    code = destination_commit(&destination);
    if (code) {
        return complain(EXIT_FAILURE, "cannot write [%s]: %s", place, strerror(code));
    }
    if (esqlake_query_profile(query)) {
        (void)fprintf(stderr, "%s\n", esqlake_query_profile(query));
    }
    return EXIT_SUCCESS;
}

static int run(const Arguments *arguments, const char *text) {
    EsqlakeEngine *engine = NULL;
    EsqlakeQuery *query = NULL;
    EsqlakeError error;
    int exit_status =
        complain_if_failed(esqlake_open(&arguments->line.config, &engine, &error), &error);
    if (!exit_status) {
        exit_status =
            complain_if_failed(esqlake_query_create(engine, text, &query, &error), &error);
    }
    for (size_t i = 0; !exit_status && i < arguments->parameters.count; i++) {
        exit_status = bind_parameter(query, arguments->parameters.items[i]);
    }
    if (!exit_status) {
        exit_status = write_result(query, arguments);
    }
    esqlake_query_free(query);
    esqlake_close(engine);
    return exit_status;
}

static int show_help(const char *topic) {
    if (!topic) {
        return printf("%s%s", usage_text, engine_options_help) < 0;
    }
    char *text;
    EsqlakeError error;
    EsqlakeStatus status =
        esqlake_function_help(strcmp(topic, "functions") == 0 ? NULL : topic, &text, &error);
    int exit_status = status ? complain_if_failed(status, &error) : fputs(text, stdout) < 0;
    free(text);
    return exit_status;
}

static int act_on(const Arguments *arguments) {
    if (arguments->line.wants_help) {
        return show_help(arguments->line.operands[0]);
    }
    if (arguments->line.wants_version) {
        return printf("esqlake %s\n", esqlake_version()) < 0;
    }
    if (!arguments->query_file) {
        return run(arguments, arguments->line.operands[0]);
    }
    char *text = NULL;
    int exit_status = read_query_file(arguments->query_file, &text);
    if (!exit_status) {
        exit_status = run(arguments, text);
    }
    free(text);
    return exit_status;
}

// The other programs load libraries that would slow the start of this one. Returns only if it
// fails.
static int hand_over_to(const char *program, char **words) {
    char self[PATH_MAX];
    if (!realpath("/proc/self/exe", self)) {
        return complain(EXIT_FAILURE, "cannot find %s: %s", program, strerror(errno));
    }
    char *path;
    if (asprintf(&path, "%s/%s", dirname(self), program) < 0) {
        return complain(EXIT_FAILURE, "out of memory");
    }
    words[0] = path;
    execv(path, words);
    complain(EXIT_FAILURE, "cannot run [%s]: %s", path, strerror(errno));
    free(path);
    return EXIT_FAILURE;
}

int main(int count, char **words) {
    if (count > 1 && strcmp(words[1], "serve") == 0) {
        return hand_over_to("esqlake-serve", words + 1);
    }
    // A closed pipe and a file past its size limit then show as errors of write().
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    Arguments arguments;
    int exit_status = arguments_parse(&arguments, count, words);
    if (!exit_status) {
        exit_status = act_on(&arguments);
    }
    command_line_free(&arguments.line);
    return exit_status;
}
