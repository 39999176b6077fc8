// Writes the metadata of Arrow's IPC format. Each function appends to a buffer whose length is a
// multiple of IPC_ALIGNMENT.
#pragma once

#include "data/arrow_batch.h"

// Each is a whole message with its length before it, but for a batch's body: that is the buffers
// of its parts, each padded to IPC_ALIGNMENT.
MUST_USE Status ipc_append_schema(Buffer *out, const Schema *schema);
MUST_USE Status ipc_append_batch_header(Buffer *out, const ArrowBatch *batch, size_t *body_length);
MUST_USE Status ipc_append_end_of_stream(Buffer *out);

// What follows the stream in a file, to its very end.
MUST_USE Status ipc_append_footer(Buffer *out, const Schema *schema, const IpcBlock *batches,
                                  size_t count);

// The zeros that follow `written` bytes, wherever those went.
MUST_USE Status ipc_append_padding(Buffer *out, size_t written);
