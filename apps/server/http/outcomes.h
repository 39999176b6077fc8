// How the latest streamed replies ended. Most formats have no place for a warning or an error that
// comes after the headers, and most clients drop trailers.
#pragma once

#include <jansson.h>

#include "server/http/request.h"

#define OUTCOME_PATH "/_query/outcome/"

MUST_USE Outcomes *outcomes_create(void);
void outcomes_destroy(Outcomes *outcomes);

// Takes over the JSON, and forgets the oldest outcome if there are many.
void outcomes_record(Outcomes *outcomes, const char *id, Fault fault, json_t *json);

Fault handle_outcome(Request *request);
