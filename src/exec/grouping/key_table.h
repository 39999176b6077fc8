// The engine's hash table. It numbers distinct keys densely, and keeps them in that order. A key is
// a string or a fixed number of 64-bit words.
#pragma once

#include "base/arena.h"

enum { KEY_ID_BITS = 31 };

#define NO_GROUP UINT32_MAX

// `(KeyTable){.words = words, .bytes = {.budget = budget}}` is an empty table.
typedef struct {
    uint32_t words; // 0 for strings
    uint32_t count;
    uint32_t capacity;
    void *keys;
    Arena bytes;

    // Open addressing. A slot has the top half of its key's hash above its id + 1, and its home is
    // the top bits of that, so growing never looks at a key.
    uint64_t *slots;
    unsigned slot_bits;
} KeyTable;

MUST_USE Status key_table_add(KeyTable *table, const void *keys, uint32_t count, Arena *scratch,
                              uint32_t *ids);

// Gives NO_GROUP for a key that is absent.
MUST_USE Status key_table_find(const KeyTable *table, const void *keys, uint32_t count,
                               Arena *scratch, uint32_t *ids);

// Takes an id that no key will get.
MUST_USE Status key_table_add_blank(KeyTable *table, uint32_t *id);

MUST_USE Status key_table_reserve(KeyTable *table, size_t count);
size_t key_table_size(const KeyTable *table);
void key_table_free(KeyTable *table);
