// Decompression where the size of the result is not stated.
#pragma once

#include "base/buffer.h"
#include "common/codec.h"

// Replaces the buffer's contents with at most 1 GB.
MUST_USE Status inflate_whole(Codec codec, Str input, Buffer *output, Error *error);
