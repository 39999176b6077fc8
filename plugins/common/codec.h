// Decompression of one buffer into another. Thread-safe. Both buffers must be followed by
// MEMORY_PADDING readable bytes, and the output's may be overwritten, as in all counted memory.
// Damaged input is STATUS_BAD_DATA, with a message that names the codec.
#pragma once

#include "base/memory.h"
#include "base/status.h"
#include "base/str.h"

typedef enum {
    CODEC_NONE,
    CODEC_SNAPPY,
    CODEC_ZSTD,
    CODEC_GZIP,    // any number of members; or one zlib stream, which some writers call gzip
    CODEC_DEFLATE, // with no header
    CODEC_BROTLI,
    CODEC_LZ4_BLOCK,
    CODEC_LZ4_FRAME,
    CODEC_LZ4_HADOOP, // blocks behind big-endian sizes
    CODEC_LZO,        // one LZO1X block
    CODEC_LZO_HADOOP,
    CODEC_COUNT,
} Codec;

// Room for output: `size` of `capacity` bytes are filled.
typedef struct {
    char *data;
    size_t size;
    size_t capacity;
} CodecOutput;

// Decompresses all of `input` to the start of `output`, and sets its size.
MUST_USE Status codec_decompress(Codec codec, Str input, CodecOutput *output, Error *error);

// Decompresses only as far as its reader has come, so that bytes are used while they are in the
// cache and an unwanted tail costs nothing. Snappy and zstd advance in steps, the others at once.
// To start one, zero it and set the first three fields; the capacity is the exact size expected.
typedef struct {
    Codec codec;
    Str input; // what is left of it
    CodecOutput output;
    Budget *budget; // charged for the state that is held between steps; or NULL
    void *state;
} Unpacker;

// Fills at least the first `size` bytes of the output, or all of it if it is shorter.
MUST_USE Status unpacker_advance(Unpacker *unpacker, size_t size, Error *error);

// Call it however far the unpacker has come.
void unpacker_close(Unpacker *unpacker);
