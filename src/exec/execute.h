// Runs a physical plan on all cores.
#pragma once

#include "base/buffer.h"
#include "plan/physical.h"

// Where the result goes. Encoding runs on all threads; delivery is in row order, one at a time.
typedef struct ResultSink ResultSink;
struct ResultSink {
    Status (*open_encoder)(ResultSink *self, Encoder **encoder, Error *error);

    // Owns the chunk, even on failure. It may block; STATUS_ENOUGH ends the query quietly.
    Status (*deliver)(ResultSink *self, Chunk *chunk, Error *error);
};

typedef struct {
    uint64_t nanos; // on all threads together, without the steps after it
    uint64_t rows_in;
    uint64_t rows_out;
} StepProfile;

// Blocks until the query ends. `profile` is NULL, or has a zeroed entry for each of the plan's
// steps.
MUST_USE Status execute(const PhysicalPlan *plan, ResultSink *sink, StepProfile *profile,
                        Error *error);
