// The bloom filters of a stripe's row groups.
#pragma once

#include "stripe.h"

// Reads a node's filters, one for each row group. `*filters` is NULL if it has none to trust.
MUST_USE Status bloom_read(Stripe *stripe, const Node *node, Arena *arena,
                           const StoredList **filters, Error *error);

// Clears `*possible` if the filter, still packed, rules out all the values.
MUST_USE Status bloom_probe(Str filter, const Node *node, const Value *values, size_t count,
                            Arena *arena, bool *possible, Error *error);
