// Runs a physical plan on all cores.
#pragma once

#include "base/buffer.h"
#include "plan/physical.h"

// A piece of the encoded result: lines of text, an Arrow batch, a row group.
typedef struct Chunk Chunk;
struct Chunk {
    size_t size; // the memory that it holds
    void (*release)(Chunk *self);
};

// Turns rows into chunks, on one thread.
typedef struct Encoder Encoder;
struct Encoder {
    // Takes one vector, of any form, for each field of the result. Sets `*chunk`, which starts
    // NULL, when it has gathered enough.
    Status (*add)(Encoder *self, const Vector *const *columns, uint32_t rows, Chunk **chunk,
                  Error *error);

    // Gives up the rows that it holds, if any: the next ones will not follow on from them.
    Status (*flush)(Encoder *self, Chunk **chunk, Error *error);

    void (*close)(Encoder *self);
};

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
