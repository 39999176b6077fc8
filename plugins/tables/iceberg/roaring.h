// Reads a 32-bit Roaring bitmap in its portable form.
#pragma once

#include "base/status.h"
#include "base/str.h"

// Writes its members in ascending order. Unless it is well formed and has just `count` of them,
// this is STATUS_BAD_DATA, with no message.
MUST_USE Status roaring_decode(Str bytes, uint32_t *members, size_t count);
