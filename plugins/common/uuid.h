// The canonical text of a UUID.
#pragma once

#include "base/base64.h"

enum { UUID_SIZE = 16, UUID_TEXT_SIZE = 36 };

// Takes UUID_SIZE bytes, and returns the length.
static inline size_t uuid_format(Str bytes, char *text) {
    static const size_t group_starts[] = {0, 4, 6, 8, 10, 16};
    for (size_t group = 0; group + 1 < COUNT_OF(group_starts); group++) {
        char *digits = text + 2 * group_starts[group] + group;
        if (group) {
            digits[-1] = '-';
        }
        hex_encode(str_slice(bytes, group_starts[group], group_starts[group + 1]), digits);
    }
    return UUID_TEXT_SIZE;
}
