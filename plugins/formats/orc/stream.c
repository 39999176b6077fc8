// Each chunk takes one read, which also brings the header of the next.
#include "stream.h"

enum {
    HEADER_SIZE = 3,
    PLAIN_STEP = 64 * 1024, // the least that is read of a file with no codec
    LONGEST_REMOTE_STEP = 4 << 20,
};

void chunk_source_close(ChunkSource *source) {
    buffer_free(&source->compressed);
    buffer_free(&source->expanded);
}

Stream stream_over(ChunkSource *source, ByteRange extent) {
    const uint8_t *nothing = (const uint8_t *)str_padding;
    return (Stream){.at = nothing,
                    .end = nothing,
                    .source = source,
                    .extent = extent,
                    .last_chunk = -1,
                    .buffer.budget = source->compressed.budget};
}

static void release_window(Stream *stream) {
    if (stream->window) {
        stream->window->release(stream->window);
        stream->window = NULL;
    }
}

void stream_close(Stream *stream) {
    release_window(stream);
    buffer_free(&stream->buffer);
}

static size_t bytes_unfetched(const Stream *stream) {
    return (size_t)(stream->extent.size - stream->fetched);
}

// A request for each chunk would be too slow, so a remote stream is fetched in steps that grow for
// as long as it is read on.
static Status read_ahead(Stream *stream, size_t size, void *bytes, Error *error) {
    InputFile *input = stream->source->input;
    size_t streak = (size_t)(stream->fetched - stream->streak_start);
    if (input->prefetch && streak > HEADER_SIZE &&
        stream->fetched + (int64_t)size > stream->window_end) {
        size_t step = MAX(size, MIN(4 * (streak + size), LONGEST_REMOTE_STEP));
        ByteRange range = {stream->extent.offset + stream->fetched,
                           (int64_t)MIN(step, bytes_unfetched(stream))};
        stream->window_end = stream->fetched + range.size;
        release_window(stream);
        TRY(input->prefetch(input, &range, 1, &stream->window, error));
    }
    return input->read_at(input, stream->extent.offset + stream->fetched, size, bytes, error);
}

// Appends the next `size` bytes as they are, and leaves `extra` more behind them.
static Status append_stored(Stream *stream, size_t size, size_t extra, Buffer *to, Error *error) {
    TRY(buffer_reserve(to, size + extra));
    TRY(read_ahead(stream, size + extra, to->data + to->length, error));
    to->length += size;
    stream->fetched += (int64_t)size;
    return STATUS_OK;
}

static Status append_expanded(const ChunkSource *source, Buffer *to, Error *error) {
    TRY(buffer_reserve(to, source->chunk_size));
    CodecOutput output = {.data = to->data + to->length, .capacity = source->chunk_size};
    TRY(codec_decompress(source->codec, buffer_str(&source->compressed), &output, error));
    to->length += output.size;
    return STATUS_OK;
}

static Status append_chunk(Stream *stream, Error *error) {
    ChunkSource *source = stream->source;
    Buffer *buffer = &stream->buffer;
    uint32_t header = stream->next_header;
    if (!header && bytes_unfetched(stream) >= HEADER_SIZE) {
        TRY(read_ahead(stream, HEADER_SIZE, &header, error));
    }
    size_t size = header >> 1;
    if (HEADER_SIZE + size > bytes_unfetched(stream)) {
        return FAIL_DAMAGED(error, "a compressed chunk runs past the end of its stream");
    }
    stream->fetched += HEADER_SIZE;
    bool is_last = bytes_unfetched(stream) - size < HEADER_SIZE;
    bool is_stored = header & 1;
    Buffer *to = is_stored ? buffer : &source->compressed;
    source->compressed.length = 0;
    TRY(append_stored(stream, size, is_last ? 0 : HEADER_SIZE, to, error));
    stream->next_header = is_last ? 0 : load_u32(to->data + to->length) & 0xFFFFFF;
    if (is_stored) {
        return STATUS_OK;
    }
    if (!is_last || buffer->capacity - buffer->length > source->chunk_size) {
        return append_expanded(source, buffer, error);
    }
    // A wide file has thousands of short streams, which should not each hold room for a full chunk.
    source->expanded.length = 0;
    TRY(append_expanded(source, &source->expanded, error));
    return buffer_append_str(buffer, buffer_str(&source->expanded));
}

Status stream_fetch(Stream *stream, size_t size, Error *error) {
    Buffer *buffer = &stream->buffer;
    buffer->length = stream_in_hand(stream);
    if (buffer->length) {
        memmove(buffer->data, stream->at, buffer->length);
    }
    while (buffer->length < size && bytes_unfetched(stream)) {
        size_t before = buffer->length;
        stream->last_chunk = stream->fetched;
        if (stream->source->codec == CODEC_NONE) {
            size_t step = MIN(MAX(size - before, PLAIN_STEP), bytes_unfetched(stream));
            TRY(append_stored(stream, step, 0, buffer, error));
        } else {
            TRY(append_chunk(stream, error));
        }
        stream->last_chunk_size = buffer->length - before;
    }
    stream->at = (const uint8_t *)buffer_str(buffer).data;
    stream->end = stream->at + buffer->length;
    return STATUS_OK;
}

Status stream_take(Stream *stream, size_t size, const char **bytes, Error *error) {
    TRY(stream_want(stream, size, error));
    if (stream_in_hand(stream) < size) {
        return stream_ended_early(error);
    }
    *bytes = (const char *)stream->at;
    stream->at += size;
    return STATUS_OK;
}

static Status jump(Stream *stream, uint64_t offset, Error *error) {
    if (offset > (uint64_t)stream->extent.size) {
        return stream_ended_early(error);
    }
    stream->at = stream->end;
    stream->fetched = stream->streak_start = (int64_t)offset;
    stream->next_header = 0;
    stream->last_chunk = -1;
    return STATUS_OK;
}

Status stream_skip(Stream *stream, uint64_t size, Error *error) {
    while (size > stream_in_hand(stream)) {
        size -= stream_in_hand(stream);
        stream->at = stream->end;
        if (!bytes_unfetched(stream)) {
            return stream_ended_early(error);
        }
        if (stream->source->codec == CODEC_NONE) {
            return jump(stream, (uint64_t)stream->fetched + MIN(size, INT64_MAX), error);
        }
        TRY(stream_fetch(stream, 1, error));
    }
    stream->at += size;
    return STATUS_OK;
}

Status stream_seek(Stream *stream, const uint64_t *position, Error *error) {
    if (stream->source->codec == CODEC_NONE) {
        return jump(stream, position[0], error);
    }
    if (stream->last_chunk >= 0 && position[0] == (uint64_t)stream->last_chunk) {
        stream->at = stream->end - stream->last_chunk_size;
    } else {
        TRY(jump(stream, position[0], error));
    }
    return stream_skip(stream, position[1], error);
}
