// A stretch of the file, read and decompressed a chunk at a time.
#pragma once

#include "base/buffer.h"
#include "common/codec.h"
#include "esqlake/plugin.h"

#define FAIL_DAMAGED(error, ...) FAIL(error, STATUS_BAD_DATA, __VA_ARGS__)

// What the streams of one thread share.
typedef struct {
    InputFile *input;
    Codec codec;
    size_t chunk_size; // the most that a chunk expands to
    Buffer compressed;
    Buffer expanded;
} ChunkSource;

void chunk_source_close(ChunkSource *source);

typedef struct {
    // The bytes in hand, followed by MEMORY_PADDING. They move only when more are fetched.
    const uint8_t *at;
    const uint8_t *end;

    ChunkSource *source;
    ByteRange extent;
    int64_t fetched;      // where in the extent the next chunk starts
    uint32_t next_header; // of that chunk; or 0, if it is not yet read
    int64_t last_chunk;   // where in the extent the chunk that ends the buffer starts
    size_t last_chunk_size;
    Buffer buffer;

    Prefetch *window; // of a remote file: the stretch of the extent that ends at `window_end`
    int64_t window_end;
    int64_t streak_start; // where the last jump led
} Stream;

Stream stream_over(ChunkSource *source, ByteRange extent);
void stream_close(Stream *stream);

static inline size_t stream_in_hand(const Stream *stream) {
    return (size_t)(stream->end - stream->at);
}

MUST_USE Status stream_fetch(Stream *stream, size_t size, Error *error);

// Gets `size` bytes in hand, or all that are left.
MUST_USE static inline Status stream_want(Stream *stream, size_t size, Error *error) {
    return LIKELY(stream_in_hand(stream) >= size) || stream->fetched == stream->extent.size
               ? STATUS_OK
               : stream_fetch(stream, size, error);
}

MUST_USE static inline Status stream_ended_early(Error *error) {
    return FAIL_DAMAGED(error, "a stream holds fewer values than it should");
}

MUST_USE Status stream_take(Stream *stream, size_t size, const char **bytes, Error *error);
MUST_USE Status stream_skip(Stream *stream, uint64_t size, Error *error);

// How many of the row index's numbers make a position in this stream.
static inline size_t stream_position_size(const Stream *stream) {
    return stream->source->codec == CODEC_NONE ? 1 : 2;
}

MUST_USE Status stream_seek(Stream *stream, const uint64_t *position, Error *error);
