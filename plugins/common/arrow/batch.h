// The arrays of one record batch, and checked access to their buffers. From a file, only the bytes
// that are asked for are read. One thread at a time.
#pragma once

#include "common/codec.h"
#include "fields.h"
#include "messages.h"

typedef struct {
    IpcBuffer place;
    Str whole; // its data is NULL until all of the buffer is in memory
} BodyBuffer;

typedef struct {
    int64_t length;
    bool has_nulls;
    BodyBuffer *buffers; // validity first, where the kind has it
    size_t buffer_count;
} BatchArray;

typedef struct {
    int64_t rows;
    BatchArray *arrays; // by node
    Codec codec;
    InputFile *file;
    int64_t body_offset;
    const char *body; // of a pipe
    Arena *arena;
    const Vector
        *dictionaries; // by position in the schema. Entry 0 is null; index i is entry i + 1
} RecordBatch;

// Lays out the present message, whose RecordBatch table is `table`, as the given top-level fields.
MUST_USE Status batch_parse(RecordBatch *batch, Messages *messages, FlatTable table,
                            const IpcField *fields, size_t count, Arena *arena, Error *error);

// Items `first` to `end`, of `width` bytes each. They are aligned, and last as long as `page`. With
// a NULL `page`, the whole buffer is read and kept, which suits scattered small requests.
MUST_USE Status batch_read(RecordBatch *batch, BodyBuffer *buffer, int64_t first, int64_t end,
                           size_t width, Arena *page, const char **items, Error *error);
