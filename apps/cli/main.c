// The esqlake command: one query, through the public API.
#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/text_file.h"
#include "cli/arguments.h"
#include "common/complaints.h"
#include "common/signals.h"

static int read_query_file(const char *path, char **text) {
    Error error = {.message = "out of memory"};
    Status status = text_file_read(strcmp(path, "-") ? path : NULL, SIZE_MAX, text, &error);
    return status || !**text ? complain(EXIT_FAILURE, "cannot read [%s]: %s", path,
                                        status ? error.message : "it is empty")
                             : EXIT_SUCCESS;
}

static int run(const Arguments *arguments, const char *text) {
    EsqlakeEngine *engine;
    EsqlakeError error;
    int exit_status =
        complain_if_failed(esqlake_open(&arguments->line.config, &engine, &error), &error);
    if (!exit_status) {
        exit_status = request_run(&arguments->request, engine, text);
    }
    esqlake_close(engine);
    return exit_status;
}

// The other programs load libraries that would slow the start of this one. Returns on failure.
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

static int act_on(const Arguments *arguments, char **words) {
    if (arguments->line.wants_help) {
        const char *topic = arguments->line.operands[0];
        return topic ? print_function_help(topic)
                     : printf("%s%s", usage_text, engine_options_help) < 0;
    }
    if (arguments->line.wants_version) {
        return printf("esqlake %s\n", esqlake_version()) < 0;
    }
    if (arguments->is_interactive) {
        return hand_over_to("esqlake-repl", words);
    }
    signals_install(false);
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

int main(int count, char **words) {
    if (count > 1 && strcmp(words[1], "serve") == 0) {
        return hand_over_to("esqlake-serve", words + 1);
    }
    Arguments arguments;
    int exit_status = arguments_parse(&arguments, count, words);
    if (!exit_status) {
        exit_status = act_on(&arguments, words);
    }
    command_line_free(&arguments.line);
    return exit_status;
}
