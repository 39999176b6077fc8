// One stripe as one thread sees it: where its streams are, and its row index.
#pragma once

#include "file.h"

typedef struct {
    ByteRange streams[STREAM_KIND_COUNT]; // the offset is 0 where there is none
    const StoredIndex *index;
} StripeColumn;

typedef struct {
    const OrcFile *file;
    size_t number;
    int64_t rows;
    int64_t group_rows; // between the entries of the row index; all, if there is none
    size_t group_count;
    const StoredStripeFooter *footer; // it has an encoding for every node
    StripeColumn *columns;            // by node
    ChunkSource chunks;
    Buffer scratch;
    Arena arena;
} Stripe;

// Close it even on failure.
MUST_USE Status stripe_open(Stripe *stripe, const OrcFile *file, size_t number, Error *error);
void stripe_close(Stripe *stripe);

static inline bool stripe_has_stream(const Stripe *stripe, const Node *node, StreamKind kind) {
    return stripe->columns[node->id].streams[kind].offset != 0;
}

// Sets `*index` to NULL unless the node has an entry for every row group.
MUST_USE Status stripe_index(Stripe *stripe, const Node *node, const StoredIndex **index,
                             Error *error);

// Starts to fetch the streams of the demanded columns, and their indexes.
MUST_USE Status stripe_prefetch(Stripe *stripe, Demand demand, int64_t most_per_stream,
                                Prefetch **prefetch, Error *error);

// Puts the column and the stripe before the message of a failure.
Status stripe_blame(const Stripe *stripe, uint32_t column, Status status, Error *error);
