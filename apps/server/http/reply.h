// Replies, with Elasticsearch's headers and its shape of error.
#pragma once

#include <jansson.h>

#include "server/http/request.h"

// The release whose API is followed.
#define ELASTICSEARCH_VERSION "9.2.0"

#define JSON_TYPE "application/json"

typedef struct MHD_Response Response;

// Each of these functions takes over the response, or the JSON, that it is given. A response is
// NULL if memory ran out, which the last call in a chain reports.

Response *response_of_bytes(Str bytes, const char *type);
Response *response_of_json(json_t *json);

Response *response_with_header(Response *response, const char *name, const char *value);

// Adds the warnings of a report from `first` on, as headers or as trailers. False if it cannot.
bool response_add_warnings(Response *response, const json_t *report, size_t first, bool trailing);

Fault reply_send(Request *request, unsigned status, Response *response);

// Reports `request->error`.
void reply_fault(Request *request, Fault fault);

unsigned fault_status(Fault fault);

// {"error": ..., "status": ...}, or NULL.
json_t *fault_to_json(Fault fault, const EsqlakeError *error);

// A JSON string in which U+FFFD stands for what is not UTF-8, or NULL.
json_t *json_of_text(Str text);

// Compact, in memory from malloc; or NULL.
char *json_to_text(const json_t *json);
