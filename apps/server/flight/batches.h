// Sends Arrow arrays as FlightData, from where they lie.
#pragma once

#include "server/flight/request.h"

// The schema as a whole IPC message, which is how FlightInfo and its like hold one.
MUST_USE Status schema_serialize(const struct ArrowSchema *schema, Arena *arena, Str *message);
MUST_USE Status batches_send_schema(Request *request, Str message);

// Cuts the batch into messages that any client accepts, as far as its rows are that short.
MUST_USE Status batches_send(Request *request, const struct ArrowSchema *schema,
                             const struct ArrowArray *batch);

// A batch of no rows, since some clients stumble over a message that has only metadata.
MUST_USE Status batches_send_note(Request *request, const struct ArrowSchema *schema, Str note);
