// The values that a client binds to a prepared statement.
#pragma once

#include "common/flight/stream.h"
#include "server/flight/request.h"
#include "sql.pb-c.h"

// Reads one row of Arrow data, of any types, and makes its cells the statement's parameters.
MUST_USE Status parameters_read(Request *request, FlightStream *stream, Sql__Statement *statement);
