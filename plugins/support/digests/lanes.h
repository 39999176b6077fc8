// Hashes many strings side by side. Each step of MD5 or SHA waits for the one before, so one string
// at a time leaves most of a core idle. Here each lane has a string, and takes the next when it is
// done.
#pragma once

#include <openssl/sha.h>

#include "base/str.h"

enum { LANES = 16, BLOCK_BYTES = 64, MAX_STATE_WORDS = 8 };

typedef struct {
    uint8_t blocks[LANES][BLOCK_BYTES];
    union {
        uint32_t words[MAX_STATE_WORDS];
        SHA_CTX sha1;
        SHA256_CTX sha256;
    } states[LANES];
    bool busy[LANES];
} Lanes;

typedef struct {
    // Works each busy lane's block into its state.
    void (*compress)(Lanes *lanes);
    bool big_endian;
    size_t state_words;
    uint32_t first_state[MAX_STATE_WORDS];
} BlockHash;

// The strings must be padded. Writes their digests one after another.
void lanes_hash(const BlockHash *hash, const Str *texts, size_t count, uint8_t *digests);
