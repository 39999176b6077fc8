// Hands out the blocks of a text, for any number of threads to parse.
#pragma once

#include "common/text/block.h"

typedef struct Feed Feed;
struct Feed {
    // Starts the next block, if there is one: the part that must be done in order. One thread at
    // a time. The caller frees the block's storage, even on failure.
    Status (*claim)(Feed *self, Block *block, bool *found, Error *error);

    // Completes a claimed block, which may turn out empty. Any thread, in any order, or never.
    Status (*fetch)(Feed *self, Block *block, Error *error);

    // As Split.prefetch, for a claimed block. NULL unless blocks lie in place in a remote file.
    Status (*prefetch)(Feed *self, const Block *block, Prefetch **prefetch, Error *error);

    void (*close)(Feed *self);
};

// For a file that is read in place: each thread reads its own blocks.
MUST_USE Status range_feed_open(const TextInput *input, Feed **feed);

// For decoded or piped text: one thread decodes a block while the others parse earlier ones.
MUST_USE Status stream_feed_open(TextInput *input, Feed **feed, Error *error);

static inline Status feed_open(TextInput *input, Feed **feed, Error *error) {
    return input->file_offset == COUNT_UNKNOWN ? stream_feed_open(input, feed, error)
                                               : range_feed_open(input, feed);
}

// Makes whole records of at least `least` bytes available, or else all that is left, and measures
// them. `line` is for messages.
MUST_USE Status measure_records(Inflow *inflow, const Splitter *splitter, size_t least,
                                int64_t line, size_t *length, Error *error);
