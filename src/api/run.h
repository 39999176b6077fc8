// Takes a query from its text to its last row: plans, executes, and plans again if a guessed schema
// turns out wrong.
#pragma once

#include "api/query.h"

// The caller destroys the request's resolver.
MUST_USE Status run_prepare(EsqlakeQuery *query, PlanRequest *request);

// Opens a writer for each plan, but only one of them is ever written to. Fills in the context, the
// schema and the starting time of `config`.
MUST_USE Status run_query(EsqlakeQuery *query, const FormatWriter *format, WriterConfig *config,
                          Error *error);
