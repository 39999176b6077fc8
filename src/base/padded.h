// Comparing and copying bytes that are followed by MEMORY_PADDING, with few branches on their
// length.
#pragma once

#include "base/str.h"

// Whether two padded runs of bytes are equal. Short ones take no call.
static inline bool padded_equal(const char *a, const char *b, size_t length) {
    if (length < 8) {
        return ((load_u64(a) ^ load_u64(b)) & ((UINT64_C(1) << 8 * length) - 1)) == 0;
    }
    return load_u64(a) == load_u64(b) && load_u64(a + length - 8) == load_u64(b + length - 8) &&
           (length <= 16 || memcmp(a + 8, b + 8, length - 16) == 0);
}

static inline bool padded_has_affix(Str text, Str affix, bool at_end) {
    return text.length >= affix.length &&
           padded_equal(text.data + (at_end ? text.length - affix.length : 0), affix.data,
                        affix.length);
}

enum { COPY_STRIDE = 32 };

// Copies padded bytes to a place where COPY_STRIDE bytes more may be overwritten.
static inline void padded_copy(char *to, const char *from, size_t length) {
    size_t done = 0;
    do {
        char stride[COPY_STRIDE]; // what is read past the end may overlap what is written
        memcpy(stride, from + done, COPY_STRIDE);
        memcpy(to + done, stride, COPY_STRIDE);
        done += COPY_STRIDE;
    } while (done < length);
}

// The same in steps of 16 bytes, for what is mostly shorter than that. The two must lie apart.
static inline void padded_copy_short(char *to, const char *from, size_t size) {
    memcpy(to, from, 16);
    for (size_t at = 16; at < size; at += 16) {
        memcpy(to + at, from + at, 16);
    }
}
