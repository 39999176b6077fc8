// Ctrl-C for queries. Python acts on a signal only between bytecodes, and none runs while a library
// reads a stream, so a handler in front of Python's cancels the watched queries.
#pragma once

#include "esqlake/esqlake.h"

// Returns what to pass to interrupt_unwatch, before the query is freed. Any thread may call either.
int interrupt_watch(EsqlakeQuery *query);
void interrupt_unwatch(int ticket);

enum { NOT_WATCHED = -1 };

// Call in the child of a fork.
void interrupt_forget_all(void);
