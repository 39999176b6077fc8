// Hashes for in-memory tables. Every bit is usable; the values are never stored.
#pragma once

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/str.h"

static inline uint64_t hash_fold(uint64_t a, uint64_t b) {
    __uint128_t product = (__uint128_t)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static inline uint64_t hash_word(uint64_t word) {
    return hash_fold(word ^ 0x2D358DCCAA6C78A5, 0x9E3779B97F4A7C15) * 0xD6E8FEB86659FD93;
}

static inline uint64_t hash_combine(uint64_t hash, uint64_t word) {
    return hash_word(hash + word);
}

static inline uint64_t hash_str(Str text) {
    return XXH3_64bits(text.data, text.length);
}

// Hashes strings that are followed by MEMORY_PADDING, as in a vector. Not the same as hash_str().
void hash_strings(const Str *strings, size_t count, uint64_t *hashes);
