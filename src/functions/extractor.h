// DISSECT and GROK: patterns that turn one text into several columns.
#pragma once

#include "data/schema.h"
#include "functions/function.h"

typedef struct Extractor Extractor;
struct Extractor {
    Schema outputs;

    // `call` has one flat argument, which may hold nulls and multivalues, and no `values` or
    // `nulls`. Makes a vector for each output that is `wanted`.
    Status (*extract)(const Extractor *self, Call *call, const bool *wanted,
                      const Vector **outputs);
};

// A bad pattern is reported at `place`. The extractor lives in the arena and is thread-safe.
MUST_USE Status dissect_compile(Str pattern, Str append_separator, Span place, Arena *arena,
                                const Extractor **extractor, Error *error);

// Several patterns are alternatives: the match that starts first is used.
MUST_USE Status grok_compile(const Str *patterns, size_t count, Span place, Arena *arena,
                             const Extractor **extractor, Error *error);
