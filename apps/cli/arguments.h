// What the command's line says.
#pragma once

#include "common/request.h"

typedef struct {
    CommandLine line;
    const char *query_file;
    Request request;
    bool is_interactive; // there is no query, and a terminal to ask for one
} Arguments;

extern const char usage_text[];

// Prints what is wrong, and returns an exit status. Free `line` either way.
int arguments_parse(Arguments *arguments, int count, char **words);
