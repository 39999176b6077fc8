// Substring search, in time linear in the text. Text and needle must be padded, as all counted
// memory is.
#pragma once

#include "base/padded.h"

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

// Whether each of some padded strings has one.
void search_each_non_ascii(const Str *strings, size_t count, uint8_t *marks);
