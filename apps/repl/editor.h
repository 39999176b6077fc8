// The line editor: prompts, keys, completion and history.
#pragma once

#include <histedit.h>

#include "repl/session.h"

typedef struct {
    EditLine *line;
    History *history;
    const Session *session;
} Editor;

// Close it either way. It stays where it was opened.
MUST_USE Status editor_open(Editor *editor, const Session *session);
void editor_close(Editor *editor);

typedef enum { READ_LINE, READ_INTERRUPT, READ_END } ReadOutcome;

// The line ends with its line feed, and lasts until the next read.
ReadOutcome editor_read(Editor *editor, Str *line);

void editor_remember(Editor *editor, const char *entry);
