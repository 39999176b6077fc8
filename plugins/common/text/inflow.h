// Bytes that arrive in order, with as much look-ahead as the reader asks for. Inflows stack: a
// file, perhaps a decompressor over it, perhaps a change of character set over that.
#pragma once

#include "base/buffer.h"
#include "esqlake/plugin.h"

typedef struct Inflow Inflow;
struct Inflow {
    // Appends about `wanted` bytes to the buffer, or fewer, or sets `ended`.
    Status (*produce)(Inflow *self, size_t wanted, Error *error);
    void (*release)(Inflow *self); // or NULL
    Inflow *below;                 // owned; NULL for the file itself

    Buffer buffer;
    size_t start; // of what is not yet consumed
    bool ended;   // nothing follows the buffer
};

// Opens a file as UTF-8, past any byte-order mark. The first bytes tell the compression.
// `encoding` is the character set of a file that has no mark, or NULL for UTF-8.
MUST_USE Status inflow_open(InputFile *file, const char *encoding, Budget *budget, Inflow **inflow,
                            Error *error);
void inflow_close(Inflow *inflow);

// Makes `size` bytes available, unless the input ends first.
MUST_USE Status inflow_fill(Inflow *inflow, size_t size, Error *error);

static inline Str inflow_available(const Inflow *inflow) {
    return str_slice(buffer_str(&inflow->buffer), inflow->start, inflow->buffer.length);
}

static inline void inflow_consume(Inflow *inflow, size_t size) {
    inflow->start += size;
}

// Consumes `size` available bytes, which become `(*storage)[*start ...]`. `storage` starts empty.
MUST_USE Status inflow_take(Inflow *inflow, size_t size, Buffer *storage, size_t *start);

// The offset in the file of the next byte; COUNT_UNKNOWN for a pipe or for decoded bytes.
int64_t inflow_file_offset(const Inflow *inflow);

// The step in which a remote file is read.
enum { REMOTE_READ = 4 << 20 };

// ---- For layers

// Puts a zeroed struct of `size` bytes, which begins with an Inflow, on top of `*inflow`.
MUST_USE Status inflow_push(Inflow **inflow, size_t size);

// Each adds its layer to `*inflow` if the bytes need it.
MUST_USE Status inflow_decompress(Inflow **inflow, Error *error);
MUST_USE Status inflow_transcode(Inflow **inflow, const char *encoding, Error *error);
