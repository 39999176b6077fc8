// Deletion vectors: blobs in a Puffin file. A manifest says where each lies, so the file's own
// footer is never read.
#pragma once

#include "esqlake/plugin.h"

// Fails unless the blob lies within the file.
MUST_USE Status puffin_check_blob(const InputFile *file, ByteRange blob, Error *error);

// Decodes a checked blob, which must hold `count` positions.
MUST_USE Status puffin_read_vector(InputFile *file, ByteRange blob, int64_t count, Arena *arena,
                                   const uint32_t **positions, Error *error);
