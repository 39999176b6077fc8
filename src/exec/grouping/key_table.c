#include "exec/grouping/key_table.h"

#include "base/hash.h"
#include "data/vector.h"

#define TAG_MASK 0xFFFFFFFF00000000

enum {
    FEWEST_SLOT_BITS = 7,
    SPARSE_SLOT_BITS = 16, // tables up to this size are kept a quarter full, larger ones half
    CACHED_SLOT_BITS = 17, // past it, memory is prefetched
    PREFETCH_STEP = 8,     // rows between the fetch of a slot, of its key, and of a string's bytes
    LOOKAHEAD = 3 * PREFETCH_STEP,
};

static size_t key_size(uint32_t words) {
    return words ? words * sizeof(uint64_t) : sizeof(Str);
}

static size_t capacity_of(unsigned slot_bits) {
    return (size_t)1 << (slot_bits - (slot_bits <= SPARSE_SLOT_BITS ? 2 : 1));
}

size_t key_table_size(const KeyTable *table) {
    return (sizeof(uint64_t) << table->slot_bits) + table->capacity * key_size(table->words) +
           table->bytes.size;
}

void key_table_free(KeyTable *table) {
    memory_free(table->slots);
    memory_free(table->keys);
    arena_free(&table->bytes);
}

static void move_slots(const KeyTable *table, uint64_t *slots, unsigned slot_bits) {
    size_t mask = ((size_t)1 << slot_bits) - 1;
    uint64_t taken[256];
    // Picking out the taken slots first spares a branch that cannot be predicted.
    for (size_t first = 0; first >> table->slot_bits == 0; first += 1 << FEWEST_SLOT_BITS) {
        size_t count = 0;
        for (size_t i = first; i < first + (1 << FEWEST_SLOT_BITS); i++) {
            taken[count] = table->slots[i];
            count += table->slots[i] != 0;
        }
        for (size_t i = 0; i < count; i++) {
            size_t position = taken[i] >> (64 - slot_bits);
            while (slots[position]) {
                position = (position + 1) & mask;
            }
            slots[position] = taken[i];
        }
    }
}

Status key_table_reserve(KeyTable *table, size_t count) {
    if (count <= table->capacity) {
        return STATUS_OK;
    }
    unsigned slot_bits = FEWEST_SLOT_BITS;
    while (capacity_of(slot_bits) < count) {
        slot_bits++;
    }
    size_t capacity = capacity_of(slot_bits);
    if (capacity >> KEY_ID_BITS) {
        return STATUS_NO_MEMORY;
    }
    Budget *budget = table->bytes.budget;
    void *keys;
    uint64_t *slots;
    TRY_ALLOC(keys = memory_resize(budget, table->keys, capacity * key_size(table->words)));
    table->keys = keys;
    TRY_ALLOC(slots = memory_zeroed(budget, sizeof *slots << slot_bits));
    if (table->slots) {
        move_slots(table, slots, slot_bits);
        memory_free(table->slots);
    }
    table->slots = slots;
    table->slot_bits = slot_bits;
    table->capacity = (uint32_t)capacity;
    return STATUS_OK;
}

Status key_table_add_blank(KeyTable *table, uint32_t *id) {
    TRY(key_table_reserve(table, (size_t)table->count + 1));
    *id = table->count++;
    if (table->words) {
        memset((uint64_t *)table->keys + (size_t)*id * table->words, 0, key_size(table->words));
    } else {
        ((Str *)table->keys)[*id] = STR_EMPTY;
    }
    return STATUS_OK;
}

// ---- Probing. `words` is a constant wherever these are inlined, so each use is a loop of its own.

static ALWAYS_INLINE uint64_t hash_key(uint32_t words, const void *keys, size_t index) {
    if (!words) {
        return hash_str(((const Str *)keys)[index]);
    }
    uint64_t hash = 0;
    for (uint32_t i = 0; i < words; i++) {
        hash = hash_combine(hash, ((const uint64_t *)keys)[index * words + i]);
    }
    return hash;
}

static ALWAYS_INLINE bool same_key(uint32_t words, const void *a, size_t a_index, const void *b,
                                   size_t b_index) {
    if (!words) {
        return str_equal(((const Str *)a)[a_index], ((const Str *)b)[b_index]);
    }
    uint64_t difference = 0;
    for (uint32_t i = 0; i < words; i++) {
        difference |=
            ((const uint64_t *)a)[a_index * words + i] ^ ((const uint64_t *)b)[b_index * words + i];
    }
    return difference == 0;
}

// Each level of indirection is fetched some rows before the next one needs it.
static ALWAYS_INLINE void prefetch_ahead(uint32_t words, const uint64_t *slots, unsigned shift,
                                         const void *stored, const uint64_t *hashes) {
    __builtin_prefetch(&slots[hashes[LOOKAHEAD] >> shift]);
    uint32_t id = (uint32_t)slots[hashes[LOOKAHEAD - PREFETCH_STEP] >> shift];
    __builtin_prefetch((const char *)stored + (id - (id != 0)) * key_size(words));
    if (!words) {
        id = (uint32_t)slots[hashes[PREFETCH_STEP] >> shift];
        __builtin_prefetch(((const Str *)stored)[id - (id != 0)].data);
    }
}

// When adding, the table must have room for all the keys. New strings are not yet copied.
static ALWAYS_INLINE uint32_t probe(const KeyTable *table, uint32_t words, bool adding,
                                    const void *keys, const uint64_t *hashes, uint32_t count,
                                    uint32_t *restrict ids) {
    uint64_t *slots = table->slots;
    void *stored = table->keys;
    uint32_t next_id = table->count;
    unsigned shift = 64 - table->slot_bits;
    size_t mask = ((size_t)1 << table->slot_bits) - 1;
    bool prefetching = table->slot_bits > CACHED_SLOT_BITS - (words ? 0 : 2) && next_id;
    for (size_t i = 0; i < count; i++) {
        if (prefetching) {
            prefetch_ahead(words, slots, shift, stored, hashes + i);
        }
        uint64_t tag = hashes[i] & TAG_MASK;
        for (size_t position = tag >> shift;; position = (position + 1) & mask) {
            uint64_t slot = slots[position];
            if (!slot) {
                ids[i] = adding ? next_id : NO_GROUP;
                if (adding) {
                    size_t size = key_size(words);
                    memcpy((char *)stored + next_id * size, (const char *)keys + i * size, size);
                    slots[position] = tag | ++next_id;
                }
                break;
            }
            uint32_t id = (uint32_t)slot - 1;
            if ((slot & TAG_MASK) == tag && same_key(words, stored, id, keys, i)) {
                ids[i] = id;
                break;
            }
        }
    }
    return next_id;
}

static ALWAYS_INLINE uint32_t hash_and_probe(const KeyTable *table, uint32_t words, bool adding,
                                             const void *keys, uint32_t count, uint64_t *hashes,
                                             uint32_t *ids) {
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_key(words, keys, i);
    }
    memset(hashes + count, 0, LOOKAHEAD * sizeof *hashes);
    return probe(table, words, adding, keys, hashes, count, ids);
}

static ALWAYS_INLINE uint32_t look_up(const KeyTable *table, bool adding, const void *keys,
                                      uint32_t count, uint64_t *hashes, uint32_t *ids) {
    switch (table->words) {
    case 0:
        return hash_and_probe(table, 0, adding, keys, count, hashes, ids);
    case 1:
        return hash_and_probe(table, 1, adding, keys, count, hashes, ids);
    case 2:
        return hash_and_probe(table, 2, adding, keys, count, hashes, ids);
    default:
        return hash_and_probe(table, table->words, adding, keys, count, hashes, ids);
    }
}

Status key_table_add(KeyTable *table, const void *keys, uint32_t count, Arena *scratch,
                     uint32_t *ids) {
    uint64_t *hashes;
    TRY_ALLOC(hashes = ARENA_ARRAY(scratch, uint64_t, (size_t)count + LOOKAHEAD));
    // A small table takes the keys a few at a time, rather than grow for ones that it has already.
    for (uint32_t done = 0, step; done < count; done += step) {
        TRY(key_table_reserve(table, (size_t)table->count + MIN(table->capacity / 8 + 1, 256)));
        step = MIN(count - done, table->capacity - table->count);
        uint32_t first_new = table->count;
        table->count = look_up(table, true, (const char *)keys + done * key_size(table->words),
                               step, hashes, ids + done);
        if (!table->words && table->count > first_new) {
            TRY(strings_own((Str *)table->keys + first_new, table->count - first_new,
                            &table->bytes));
        }
    }
    return STATUS_OK;
}

Status key_table_find(const KeyTable *table, const void *keys, uint32_t count, Arena *scratch,
                      uint32_t *ids) {
    if (!table->slots) {
        memset(ids, 0xFF, count * sizeof *ids);
        return STATUS_OK;
    }
    uint64_t *hashes;
    TRY_ALLOC(hashes = ARENA_ARRAY(scratch, uint64_t, (size_t)count + LOOKAHEAD));
    look_up(table, false, keys, count, hashes, ids);
    return STATUS_OK;
}
