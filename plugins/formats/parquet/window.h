// One reused buffer onto a file's bytes.
#pragma once

#include "base/buffer.h"
#include "footer.h"

// `(Window){file, .room.budget = budget}` is an empty window.
typedef struct {
    const ParquetFile *file;
    int64_t aligned; // a read puts this offset at an aligned address, so numbers are used in place
    int64_t offset;
    Str held;
    Buffer room;
} Window;

// What the window holds from `offset` on, which may be nothing.
Str window_peek(const Window *window, int64_t offset);

// Gives the extent's bytes, valid until the next fetch. If it must read, it also reads up to
// `ahead` bytes more. An extent outside the file's data is an error.
MUST_USE Status window_fetch(Window *window, Extent extent, int64_t ahead, Str *bytes,
                             Error *error);
