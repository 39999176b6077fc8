// Split-block bloom filters.
#pragma once

#include "chunk.h"

// Clears `*possible` if the chunk's filter shows that it holds none of the values.
MUST_USE Status bloom_probe(ChunkReader *reader, const Value *values, size_t count, bool *possible,
                            Error *error);
