#include "common/request.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/complaints.h"
#include "common/destination.h"
#include "common/progress.h"
#include "common/signals.h"

int request_check_parameters(const Request *request) {
    for (size_t i = 0; i < request->parameters.count; i++) {
        if (!strchr(request->parameters.items[i], '=')) {
            return complain(EXIT_WRONG_USAGE, "--param takes NAME=VALUE");
        }
    }
    return EXIT_SUCCESS;
}

int request_choose_format(Request *request) {
    if (request->output_file && !request->format &&
        !(request->format = destination_format(request->output_file))) {
        return complain(EXIT_WRONG_USAGE,
                        "the extension of [%s] names no format: give --format, or use %s",
                        request->output_file, destination_extensions);
    }
    return EXIT_SUCCESS;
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

int request_create_query(const Request *request, EsqlakeEngine *engine, const char *text,
                         EsqlakeQuery **query) {
    EsqlakeError error;
    int exit_status = complain_if_failed(esqlake_query_create(engine, text, query, &error), &error);
    for (size_t i = 0; !exit_status && i < request->parameters.count; i++) {
        exit_status = bind_parameter(*query, request->parameters.items[i]);
    }
    return exit_status;
}

typedef struct {
    Destination destination;
    Progress progress;
    bool may_reach_terminal; // itself, or through the reader of a pipe
} Printer;

static int print(void *user, const void *bytes, size_t size) {
    Printer *printer = user;
    if (printer->may_reach_terminal) {
        progress_stop(&printer->progress);
    }
    return destination_write(&printer->destination, bytes, size);
}

static int rewind_file(void *printer) {
    return destination_rewind(&((Printer *)printer)->destination);
}

static EsqlakeStatus write_rows(const Request *request, EsqlakeQuery *query, Printer *printer,
                                EsqlakeError *error) {
    int descriptor = printer->destination.descriptor;
    bool is_terminal = isatty(descriptor);
    EsqlakeOutput output = {.format = request->format,
                            .options = request->format_options.items,
                            .write = print,
                            .user = printer,
                            .rewind = printer->destination.target ? rewind_file : NULL};
    if (!output.format) {
        output.format = is_terminal ? "table" : "csv";
    }
    printer->may_reach_terminal = is_terminal || lseek(descriptor, 0, SEEK_CUR) < 0;
    signals_begin_query(query);
    progress_start(&printer->progress, query);
    EsqlakeStatus status = esqlake_query_write(query, &output, error);
    progress_stop(&printer->progress);
    signals_end_query();
    return status;
}

static int write_result(const Request *request, EsqlakeQuery *query) {
    const char *place = request->output_file ? request->output_file : "standard output";
    static Printer printer;
    signals_set_draft(printer.destination.draft);
    int code = destination_open(&printer.destination, request->output_file);
    if (code) {
        return complain(EXIT_FAILURE, "cannot write [%s]: %s", place, strerror(code));
    }
    EsqlakeError error;
    EsqlakeStatus status = write_rows(request, query, &printer, &error);
    for (size_t i = 0; esqlake_query_warning(query, i); i++) {
        (void)fprintf(stderr, "warning: %s\n", esqlake_query_warning(query, i));
    }
    if (status) {
        destination_discard(&printer.destination);
        return complain_if_failed(status, &error);
    }
    code = destination_commit(&printer.destination);
    if (code) {
        return complain(EXIT_FAILURE, "cannot write [%s]: %s", place, strerror(code));
    }
    if (esqlake_query_profile(query)) {
        (void)fprintf(stderr, "%s\n", esqlake_query_profile(query));
    }
    return esqlake_query_is_partial(query) ? EXIT_PARTIAL_RESULT : EXIT_SUCCESS;
}

int request_run(const Request *request, EsqlakeEngine *engine, const char *text) {
    EsqlakeQuery *query = NULL;
    int exit_status = request_create_query(request, engine, text, &query);
    if (!exit_status) {
        exit_status = write_result(request, query);
    }
    esqlake_query_free(query);
    return exit_status;
}

int print_function_help(const char *topic) {
    char *text;
    EsqlakeError error;
    EsqlakeStatus status =
        esqlake_function_help(strcmp(topic, "functions") == 0 ? NULL : topic, &text, &error);
    int exit_status = status ? complain_if_failed(status, &error) : fputs(text, stdout) < 0;
    free(text);
    return exit_status;
}
