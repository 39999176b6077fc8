// Zstandard, a block at a time, straight into the output. Use it through codec.h.
#pragma once

#include "common/codec.h"

MUST_USE Status zstd_advance(Inflow *inflow, size_t size);
void zstd_release(Inflow *inflow);
