// Turns a Status and its Error into what the user reads.
#pragma once

#include "base/context.h"
#include "esqlake/esqlake.h"

// Does nothing for STATUS_OK. `context` is NULL outside a query.
EsqlakeStatus failure_report(Status status, const Error *cause, const Context *context,
                             EsqlakeError *error);

// For calls that take settings: there, a wrong one is the caller's mistake and not the query's.
EsqlakeStatus failure_report_usage(Status status, const Error *cause, const Context *context,
                                   EsqlakeError *error);
