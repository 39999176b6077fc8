// Runs a query for someone at a shell or a prompt: rows to a destination, the rest to standard
// error. The functions print what is wrong, and return an exit status.
#pragma once

#include "common/command_line.h"

typedef struct {
    const char *output_file; // NULL for standard output
    const char *format;      // NULL for the default
    TextList format_options;
    TextList parameters; // NAME=VALUE
} Request;

int request_check_parameters(const Request *request);

// Unless it has one, by the extension of its file.
int request_choose_format(Request *request);

// With the parameters bound. Free the query either way.
int request_create_query(const Request *request, EsqlakeEngine *engine, const char *text,
                         EsqlakeQuery **query);

int request_run(const Request *request, EsqlakeEngine *engine, const char *text);

// The topic is a function's name, or "functions".
int print_function_help(const char *topic);
