// The command line.
#pragma once

#include "esqlake/esqlake.h"

enum { EXIT_WRONG_USAGE = 2 };

// Ends with NULL.
typedef struct {
    const char **items;
    size_t count;
} TextList;

typedef struct {
    const char *query;
    const char *query_file;
    const char *output_file;
    const char *format; // NULL for the default
    EsqlakeConfig config;
    TextList parameters;
    TextList pragmas;
    TextList format_options;
    bool wants_help;
    const char *help_topic; // or NULL
    bool wants_version;
} Arguments;

extern const char usage_text[];

// Prints what is wrong, and returns an exit status. Free the arguments either way.
int arguments_parse(Arguments *arguments, int count, char **words);
void arguments_free(Arguments *arguments);

// Prints "error: " and a line to stderr, and returns `exit_status`.
__attribute__((format(printf, 2, 3))) int complain(int exit_status, const char *format, ...);
