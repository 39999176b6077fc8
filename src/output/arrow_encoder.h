// Gathers pages into Arrow batches, for the IPC formats and for the C API's stream.
#pragma once

#include "data/arrow_batch.h"
#include "esqlake/plugin.h"

typedef struct {
    Chunk base;
    ArrowBatch *batch; // sealed
} ArrowChunk;

// Its chunks are ArrowChunks, whose memory all comes from `batch_budget`.
MUST_USE Status arrow_encoder_open(const WriterConfig *config, Budget *batch_budget,
                                   Encoder **encoder);
