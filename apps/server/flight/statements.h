// Statements, from their text to their rows. A handle or a ticket holds the whole statement, so it
// needs no session, and a ticket can be used again.
#pragma once

#include "server/flight/runs.h"

#define TICKET_TYPE "esqlake.Statement"

Sql__Statement statement_of_text(Str text);

// Reads the whole of a dataset, or of the files at a path.
MUST_USE Status statement_of_name(Str name, Arena *arena, Sql__Statement *statement);

MUST_USE Status statement_unpack(Request *request, Str handle, Sql__Statement *statement);

// Plans it. `parameters`, unless NULL, gets their schema, also when planning fails.
Fault statement_describe(Request *request, const Sql__Statement *statement, Str *schema,
                         Str *parameters);

// Starts it, and gives the schema of its rows and a ticket for them.
MUST_USE Status statement_start(Request *request, Sql__Statement statement, Str *schema,
                                Str *ticket);

// Sends its schema, rows and warnings.
MUST_USE Status statement_stream(Request *request, const Sql__Statement *statement);
