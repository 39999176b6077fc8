// Writes the metadata of Arrow's IPC format. Each function appends to a buffer whose length is a
// multiple of IPC_ALIGNMENT.
#pragma once

#include "data/arrow_batch.h"
#include "esqlake/arrow_abi.h"

// Each is a whole message with its length before it, but for a batch's body: that is the buffers
// of its parts, each padded to IPC_ALIGNMENT.
MUST_USE Status ipc_append_schema(Buffer *out, const Schema *schema);
MUST_USE Status ipc_append_batch_header(Buffer *out, const ArrowBatch *batch, size_t *body_length);
MUST_USE Status ipc_append_end_of_stream(Buffer *out);

// The same for what has come through the C data interface. It knows the formats of the engine's
// types, and uint8, uint32, binary, lists, structs, maps and dense unions with codes from zero.
const ArrowType *arrow_type_named(const char *format);
MUST_USE Status ipc_append_c_schema(Buffer *out, const struct ArrowSchema *schema);

// The arrays of a batch, parents first, and where their buffers lie in its body.
typedef struct {
    Arena *arena;
    int64_t rows;
    LIST(IpcNode) nodes;
    LIST(IpcBuffer) places;
    size_t body_length;
} IpcLayout;

MUST_USE Status ipc_layout_add_buffer(IpcLayout *layout, Str bytes);
MUST_USE Status ipc_append_layout(Buffer *out, const IpcLayout *layout);

// What follows the stream in a file, to its very end.
MUST_USE Status ipc_append_footer(Buffer *out, const Schema *schema, const IpcBlock *batches,
                                  size_t count);

// The zeros that follow `written` bytes, wherever those went.
MUST_USE Status ipc_append_padding(Buffer *out, size_t written);
