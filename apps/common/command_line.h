// The command line of every program: the options that set up the engine, and the program's own.
#pragma once

#include "esqlake/esqlake.h"

// Ends with NULL.
typedef struct {
    const char **items;
    size_t count;
} TextList;

// An option, and the one place that its value goes to.
typedef struct {
    const char *name; // without the dashes
    char letter;      // or 0
    const char **text;
    TextList *list;   // for one that may be repeated
    unsigned *number; // a positive one
    bool *is_given;   // for one without a value
} Flag;

// It points into itself, so it stays where it was parsed.
typedef struct {
    EsqlakeConfig config;
    TextList pragmas;
    TextList es_options;
    TextList node_options;
    bool wants_help;
    bool wants_version;
    char **operands; // the words that are not options, then NULL
    int operand_count;
    const char **list_items;
} CommandLine;

// The lines of --help for the options that all programs have.
extern const char engine_options_help[];

// `own_flags` ends with {0}. Prints what is wrong, and returns an exit status. Free it either way:
// that also frees the items of the program's own lists.
int command_line_parse(CommandLine *line, const Flag *own_flags, int count, char **words);
void command_line_free(CommandLine *line);
