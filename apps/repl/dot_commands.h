// Lines that start with a dot, which speak to the session and not to the engine.
#pragma once

#include "repl/session.h"

typedef struct {
    const char *name;
    const char *operand;
    const char *about;
    Status (*run)(Session *session, const char *operand);
} DotCommand;

// Ends with {0}.
extern const DotCommand dot_commands[];

// What .format takes, then NULL.
extern const char *const terminal_formats[];

// Also true of the bare words help, quit and exit.
bool is_dot_command(Str line);

MUST_USE Status dot_command_run(Session *session, Str line);
