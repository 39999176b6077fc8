// MD5 (RFC 1321) of many strings at once.
#pragma once

#include "base/str.h"

enum { MD5_BYTES = 16 };

// The strings must be padded. Writes their digests one after another.
void md5_many(const Str *texts, size_t count, uint8_t *digests);
