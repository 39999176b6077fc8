// A Zstandard decoder that can stop after any block and resume. Use it through codec.h.
#pragma once

#include "common/codec.h"

MUST_USE Status zstd_advance(Unpacker *unpacker, size_t size);
void zstd_release(Unpacker *unpacker);
