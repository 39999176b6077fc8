// What the command's line says.
#pragma once

#include "common/command_line.h"

typedef struct {
    CommandLine line;
    const char *query_file;
    const char *output_file;
    const char *format; // NULL for the default
    TextList parameters;
    TextList format_options;
} Arguments;

extern const char usage_text[];

// Prints what is wrong, and returns an exit status. Free `line` either way.
int arguments_parse(Arguments *arguments, int count, char **words);
