// Message digests. They come from libcrypto, which takes milliseconds to load, so it stands behind
// a module that is loaded by the first query that hashes.
#pragma once

#include "functions/function.h"

// An algorithm, opened for one thread.
typedef struct {
    // Writes the digests of padded strings, one after another.
    bool (*hash)(void *context, const Str *texts, size_t count, uint8_t *digests);
    size_t size;
    void *context;
} Digest;

// What plugins/digests.so exports as `esqlake_digests`. A closed Digest is all zeros.
typedef struct {
    bool (*open)(const char *algorithm, Digest *digest);
    void (*close)(Digest *digest);
} DigestModule;

// HASH takes its algorithm from the first argument; the others are named for theirs.
MUST_USE Status digest_bind(Binding *binding, Error *error);
MUST_USE Status digest(Call *call);
