// The sequences of a Zstandard block. Each appends some literals, then repeats earlier output.
#pragma once

#include "common/codec.h"
#include "common/zstd_tables.h"

// What carries over from block to block.
typedef struct {
    SequenceTables tables;
    size_t recent_offsets[3];
} SequenceDecoder;

void sequences_start(SequenceDecoder *decoder);

// Appends a block to the output, in which its frame begins at `frame_start`. The section must lie
// in its frame, whose headers make the 8 bytes before it readable. False if it is damaged.
MUST_USE bool sequences_decode(SequenceDecoder *decoder, Str section, Str literals,
                               const char *frame_start, CodecOutput *output);
