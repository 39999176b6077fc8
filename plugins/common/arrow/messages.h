// The messages of an Arrow file or stream, in an order that has each dictionary before its use.
// A file on a pipe is read as the stream that it holds.
#pragma once

#include "data/arrow_format.h"
#include "data/flatbuffers.h"
#include "esqlake/plugin.h"

// What opening the input finds. `schema` and `blocks` lie in `metadata`, which lies in the arena.
typedef struct {
    InputFile *file;
    FlatInput metadata;
    FlatTable schema;
    bool has_footer;
    FlatVector blocks[2]; // a footer's: dictionaries, then batches
    int64_t first_offset; // of a stream's first message after the schema
    bool began_as_file;   // so a footer follows the stream
} Container;

MUST_USE Status container_open(Container *container, InputFile *file, Arena *arena, Error *error);

// Start one zeroed but for the container and the buffer's budget, and close it at the end.
typedef struct {
    const Container *container;
    Buffer buffer;
    size_t messages_read;
    int64_t offset; // of the next byte to read
    bool saw_magic;
    Prefetch *ahead; // the next messages of a remote file, without their bodies; or NULL

    // The present message.
    FlatInput metadata;
    int kind; // zero at the end
    int version;
    FlatTable header;
    int64_t body_length;
    int64_t body_offset;
} Messages;

void messages_close(Messages *messages);

MUST_USE Status messages_next(Messages *messages, Error *error);

// Call it once for each message of a pipe, whose bodies cannot be left for later.
MUST_USE Status messages_read_body(Messages *messages, Arena *arena, const char **body,
                                   Error *error);
