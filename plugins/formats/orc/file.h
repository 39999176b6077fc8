// What the tail of an ORC file says.
#pragma once

#include "layout.h"

typedef struct {
    Context *context;
    InputFile *input;
    Codec codec;
    size_t chunk_size;
    const StoredFooter *footer; // its stripes lie within the file
    uint32_t writer_version;
    bool hybrid_calendar; // Julian until October 1582
    ByteRange metadata;   // the statistics of the stripes
    Layout layout;
} OrcFile;

// Fills in a file that has its context and input.
MUST_USE Status file_read_tail(OrcFile *file, bool binary_as_string, Arena *arena, Error *error);

// The caller closes it.
ChunkSource file_chunk_source(const OrcFile *file);
