// A Snappy decoder that can stop and resume. Use it through codec.h.
#pragma once

#include "common/codec.h"

MUST_USE Status snappy_advance(Unpacker *unpacker, size_t size);
