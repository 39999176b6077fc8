// The encodings that are expanded a page at a time into an array of stored values, which is then
// read like PLAIN: the deltas, byte streams and ALP.
#pragma once

#include "base/buffer.h"
#include "leaf.h"

// Reused from page to page.
typedef struct {
    Buffer values;
    Buffer integers; // from which the values are made
    Buffer text;     // of strings that do not point into the page
} Expansion;

// Each expands at most `most` values. STATUS_BAD_DATA comes with no message.
typedef Status (*Expander)(const Leaf *leaf, Str encoded, size_t most, Expansion *expansion);

MUST_USE Status expand_delta_integers(const Leaf *leaf, Str encoded, size_t most,
                                      Expansion *expansion);
MUST_USE Status expand_delta_lengths(const Leaf *leaf, Str encoded, size_t most,
                                     Expansion *expansion);
MUST_USE Status expand_delta_strings(const Leaf *leaf, Str encoded, size_t most,
                                     Expansion *expansion);
MUST_USE Status expand_byte_streams(const Leaf *leaf, Str encoded, size_t most,
                                    Expansion *expansion);
MUST_USE Status expand_alp(const Leaf *leaf, Str encoded, size_t most, Expansion *expansion);
