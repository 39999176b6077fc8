// An engine that reaches only the working folder, with one thread, little memory and little time.
#pragma once

#include "base/str.h"
#include "esqlake/esqlake.h"

#define REQUIRE(condition) ((condition) ? (void)0 : sandbox_fail(#condition, __FILE__, __LINE__))
_Noreturn void sandbox_fail(const char *condition, const char *file, int line);

void sandbox_open(void);
EsqlakeEngine *sandbox_engine(void);

// Restarts the clock of processor time. An input that uses too much has its query cancelled, and is
// a fault if it still goes on.
void sandbox_begin_input(void);

// One query at a time.
EsqlakeQuery *sandbox_create_query(Str text);
void sandbox_free_query(EsqlakeQuery *query);

// Runs and frees the query. `choice` picks the format of its output, which is thrown away.
EsqlakeStatus sandbox_run(EsqlakeQuery *query, uint64_t choice);

// Tells the fuzzer how an input ended, so that it keeps inputs that end in a new way. In a build
// without coverage, that is all that guides it.
void sandbox_note_outcome(EsqlakeStatus status, const EsqlakeError *error);

void write_file(const char *path, Str bytes);

// The caller passes the data to free().
Str read_file(const char *path);

// A number that any change to the input changes, for choices that the input has no room for.
uint64_t choice_of(Str input);
