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

    uint32_t blank; // the id that has no key, plus 1

    // Buckets of eight slots, which fill from the first; a full one overflows into the next. A slot
    // holds an id + 1 in its low `slot_bits`, under some bits of the key's hash.
    uint32_t *slots;
    unsigned slot_bits;
    bool meets_new_keys;
} KeyTable;

MUST_USE Status key_table_add(KeyTable *table, const void *keys, uint32_t count, uint32_t *ids);

// Gives NO_GROUP for a key that is absent.
void key_table_find(const KeyTable *table, const void *keys, uint32_t count, uint32_t *ids);

// Sets one id aside that no key will get, unless that is done already.
MUST_USE Status key_table_add_blank(KeyTable *table);

// That id, or NO_GROUP.
static inline uint32_t key_table_blank(const KeyTable *table) {
    return table->blank - 1;
}

MUST_USE Status key_table_reserve(KeyTable *table, size_t count);
size_t key_table_size(const KeyTable *table);
void key_table_free(KeyTable *table);
