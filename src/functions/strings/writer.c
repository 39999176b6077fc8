// Room for the strings that kernels write.
#include "functions/strings/writer.h"

enum { FIRST_CHUNK_BYTES_PER_ROW = 16, LARGEST_CHUNK = 256 << 10 };

Status text_grow(TextWriter *writer, size_t extra) {
    size_t written = (size_t)(writer->next - writer->start);
    if (extra > MAX_STRING_BYTES - written) {
        return FAIL(writer->call->error, STATUS_BAD_QUERY,
                    "a function's result would pass the limit of %d MB for one string",
                    MAX_STRING_BYTES >> 20);
    }
    size_t usual =
        MAX(2 * writer->chunk_size, (size_t)writer->call->rows * FIRST_CHUNK_BYTES_PER_ROW);
    writer->chunk_size = MIN(usual, LARGEST_CHUNK);
    size_t size = MIN(2 * written + extra + writer->chunk_size, MAX_STRING_BYTES);
    char *chunk;
    TRY_ALLOC(chunk = arena_alloc(writer->call->arena, size + COPY_STRIDE));
    if (written) {
        memcpy(chunk, writer->start, written);
    }
    writer->start = chunk;
    writer->next = chunk + written;
    writer->end = chunk + size;
    return STATUS_OK;
}
