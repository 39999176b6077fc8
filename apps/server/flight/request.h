// One call to the Flight server, and what all its handlers need.
#pragma once

#include "common/flight/messages.h"
#include "server/server.h"

typedef struct Runs Runs;
typedef struct Bindings Bindings;

typedef struct {
    Server *server;
    Runs *runs;
    Bindings *bindings;
    GrpcCall *call;
    Arena *arena; // lasts as long as the call
    Error *error;
    EsqlakeError problem; // for the calls that give a Fault
    size_t warning_bytes;
} Request;

GrpcCode code_of_fault(Fault fault);

// Ends the call with the fault and `problem`, unless there is no fault.
MUST_USE Status request_check(Request *request, Fault fault);

// Ends the call with a code that no Status stands for.
MUST_USE Status request_refuse(Request *request, GrpcCode code, const char *format, ...)
    PRINTF_LIKE(3);

// Adds a header or trailer, while there is room for one.
MUST_USE Status request_warn(Request *request, const char *warning);

// Undoes flight_sql_wrap(), and gives the type; NULL for bytes that are not wrapped.
const char *request_unwrap(Request *request, Str bytes, Str *body);

// The one field of the many messages that start with bytes or text.
MUST_USE Status request_first_field(Request *request, Str message, Str *field);

// Sends a Result or a PutResult that holds the message; wrapped, unless `type` is NULL.
MUST_USE Status request_send_result(Request *request, const char *type,
                                    const ProtobufCMessage *message);
