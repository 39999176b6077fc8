// Substring search, in time linear in the text. Text and needle must be padded, as all counted
// memory is.
#pragma once

#include "base/str.h"

#define SEARCH_NONE SIZE_MAX

// A substring prepared for many searches. It points into its text.
typedef struct {
    Str text;
    size_t probes[2]; // the offsets of two bytes that are likely to be rare
} Needle;

Needle needle_from(Str text);

// For one search, where choosing rare bytes would cost more than it saves.
static inline Needle needle_unprepared(Str text) {
    return (Needle){text, {0, text.length ? text.length - 1 : 0}};
}

// The offset of the first occurrence at or after `start`, or SEARCH_NONE.
size_t needle_find(const Needle *needle, Str text, size_t start);

// The offset of the first byte at or after `start` that is not ASCII, or SEARCH_NONE.
size_t search_non_ascii(Str text, size_t start);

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
