// Message digests. They come from libcrypto, which takes milliseconds to load, so it stands behind
// a module that is loaded by the first query that hashes.
#pragma once

#include "functions/function.h"

// What plugins/digests.so exports as `esqlake_digests`. A hasher serves one thread.
typedef struct {
    // NULL if there is no such algorithm.
    void *(*open)(const char *algorithm, size_t *digest_size);
    // Writes the digests one after another.
    bool (*hash)(void *hasher, const Str *texts, size_t count, uint8_t *digests);
    void (*close)(void *hasher);
} DigestModule;

// HASH takes its algorithm from the first argument; the others are named for theirs.
MUST_USE Status digest_bind(Binding *binding, Error *error);
MUST_USE Status digest(Call *call);
