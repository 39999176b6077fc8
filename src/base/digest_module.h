// What the digest functions ask of their module. It is a module because libcrypto takes
// milliseconds to load, which only a query that hashes should spend.
#pragma once

#include "base/str.h"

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
