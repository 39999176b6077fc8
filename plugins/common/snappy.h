// A Snappy decoder that can stop and resume. Use it through codec.h.
#pragma once

#include "common/codec.h"

MUST_USE Status snappy_advance(Inflow *inflow, size_t size);
