// Keys are looked up a batch at a time. A loop without a branch on the data picks a likely id from
// each key's bucket and compares; it works on several keys at once, at different stages, so that
// cache misses overlap. Only the keys that were not where it expected are then probed one by one.
#include "exec/grouping/key_table.h"

#include "base/cpu.h"
#include "base/hash.h"
#include "data/vector.h"

#if CPU_X86
#include <immintrin.h>
#endif

enum {
    BUCKET_BITS = 3,
    BUCKET_SLOTS = 1 << BUCKET_BITS,
    FEWEST_SLOT_BITS = 6,
    SPARSE_SLOT_BITS = 14, // tables up to this size are kept a quarter full
    CACHED_SLOT_BITS = 18, // up to this size, comparing a key needs no looking ahead
    BATCH = 1024,
    LAG = 32, // keys between the stages of a guess
    LOOKAHEAD = 3 * LAG,
};

static size_t key_size(uint32_t words) {
    return words ? words * sizeof(uint64_t) : sizeof(Str);
}

static size_t capacity_of(unsigned slot_bits) {
    return ((size_t)1 << slot_bits) / 8 * (slot_bits <= SPARSE_SLOT_BITS ? 2 : 5);
}

size_t key_table_size(const KeyTable *table) {
    return (sizeof(uint32_t) << table->slot_bits) + table->capacity * key_size(table->words) +
           table->bytes.size;
}

void key_table_free(KeyTable *table) {
    memory_free(table->slots);
    memory_free(table->keys);
    arena_free(&table->bytes);
}

// ---- The two comparisons that gain from AVX2

// A bit for each slot of the bucket that equals `wanted` under `mask`.
typedef unsigned (*SlotMatcher)(const uint32_t *bucket, uint32_t mask, uint32_t wanted);
typedef bool (*StrMatcher)(Str a, Str b);

static ALWAYS_INLINE unsigned match_slots(const uint32_t *bucket, uint32_t mask, uint32_t wanted) {
    unsigned matches = 0;
    for (unsigned i = 0; i < BUCKET_SLOTS; i++) {
        matches |= (unsigned)((bucket[i] & mask) == wanted) << i;
    }
    return matches;
}

#if CPU_X86
TARGET_AVX2 static inline unsigned match_slots_avx2(const uint32_t *bucket, uint32_t mask,
                                                    uint32_t wanted) {
    __m256i masked = _mm256_loadu_si256((const __m256i *)bucket) & _mm256_set1_epi32((int)mask);
    return (unsigned)_mm256_movemask_ps(
        (__m256)_mm256_cmpeq_epi32(masked, _mm256_set1_epi32((int)wanted)));
}

TARGET_AVX2 static inline uint32_t differing_bytes(const char *a, const char *b) {
    return ~(uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(
        _mm256_loadu_si256((const __m256i *)a), _mm256_loadu_si256((const __m256i *)b)));
}

// Compares blocks from both ends, which may overlap.
TARGET_AVX2 static inline bool match_str_avx2(Str a, Str b) {
    if (a.length > 128) {
        return str_equal(a, b);
    }
    size_t last = MAX(MIN(a.length, b.length), 32) - 32;
    uint32_t differing =
        differing_bytes(a.data, b.data) | differing_bytes(a.data + last, b.data + last);
    if (a.length > 64) {
        size_t third = MAX(last, 32) - 32;
        differing |= differing_bytes(a.data + 32, b.data + 32) |
                     differing_bytes(a.data + third, b.data + third);
    }
    return (_bzhi_u32(differing, (unsigned)a.length) | (a.length ^ b.length)) == 0;
}
#endif

// ---- Probing

// The table's fields in local variables. The first three are constants wherever the functions
// below are inlined, so each shape of key gets loops of its own.
typedef struct {
    uint32_t words;
    SlotMatcher match_slots;
    StrMatcher match_str;
    uint32_t *slots;
    unsigned slot_bits;
    uint32_t id_mask;
    char *keys;
} Prober;

static ALWAYS_INLINE const char *key_at(Prober prober, const void *keys, size_t index) {
    return (const char *)keys + index * key_size(prober.words);
}

static ALWAYS_INLINE bool same_key(Prober prober, const char *a, const char *b) {
    if (!prober.words) {
        return prober.match_str(*(const Str *)a, *(const Str *)b);
    }
    uint64_t difference = 0;
    for (size_t i = 0; i < prober.words; i++) {
        difference |= load_u64(a + 8 * i) ^ load_u64(b + 8 * i);
    }
    return difference == 0;
}

static ALWAYS_INLINE uint32_t *home_of(Prober prober, uint64_t hash) {
    return prober.slots + (hash >> (64 - prober.slot_bits) & ~(uint64_t)(BUCKET_SLOTS - 1));
}

static ALWAYS_INLINE uint32_t *next_bucket(Prober prober, const uint32_t *bucket) {
    return prober.slots + ((size_t)(bucket + BUCKET_SLOTS - prober.slots) & prober.id_mask);
}

// The top bit is set, so that no tag matches an empty slot.
static ALWAYS_INLINE uint32_t tag_of(Prober prober, uint64_t hash) {
    return ((uint32_t)hash | 0x80000000) & ~prober.id_mask;
}

// Some zeros follow the hashes, for looking ahead.
static ALWAYS_INLINE void hash_batch(Prober prober, const void *keys, size_t count,
                                     uint64_t *hashes) {
    if (!prober.words) {
        hash_strings(keys, count, hashes);
    }
    for (size_t i = 0; prober.words && i < count; i++) {
        hashes[i] = 0;
        for (size_t word = 0; word < prober.words; word++) {
            hashes[i] = hash_combine(hashes[i], ((const uint64_t *)keys)[i * prober.words + word]);
        }
    }
    memset(hashes + count, 0, LOOKAHEAD * sizeof *hashes);
}

// The id of the first key in its bucket with this hash's tag. Failing that, `stand_in`.
static ALWAYS_INLINE uint32_t likely_id(Prober prober, uint64_t hash, uint32_t stand_in) {
    const uint32_t *bucket = home_of(prober, hash);
    unsigned matches = prober.match_slots(bucket, ~prober.id_mask, tag_of(prober, hash));
    uint32_t id = (bucket[__builtin_ctz(matches | 1U << (BUCKET_SLOTS - 1))] & prober.id_mask) - 1;
    return MIN(id | -(uint32_t)!matches, stand_in);
}

// Sets each id that is the likely one, and lists the other keys. `unused_id` has a readable key.
static ALWAYS_INLINE size_t guess_batch(Prober prober, const void *keys, size_t count,
                                        const uint64_t *hashes, uint32_t unused_id, uint32_t *ids,
                                        uint16_t *missed) {
    const size_t lead = prober.words ? LAG : 2 * LAG;
    uint32_t likely[BATCH + LOOKAHEAD];
    for (size_t i = 0; i < lead; i++) {
        __builtin_prefetch(home_of(prober, hashes[i + LAG]));
        likely[i] = likely_id(prober, hashes[i], unused_id);
        __builtin_prefetch(key_at(prober, prober.keys, likely[i]));
    }
    size_t missed_count = 0;
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(home_of(prober, hashes[i + lead + LAG]));
        likely[i + lead] = likely_id(prober, hashes[i + lead], unused_id);
        __builtin_prefetch(key_at(prober, prober.keys, likely[i + lead]));
        if (!prober.words) {
            Str stored = ((const Str *)prober.keys)[likely[i + LAG]];
            __builtin_prefetch(stored.data);
            __builtin_prefetch(stored.data + MIN(stored.length, 64));
            __builtin_prefetch(stored.data + MAX(stored.length, 31));
        }
        bool same =
            same_key(prober, key_at(prober, keys, i), key_at(prober, prober.keys, likely[i]));
        missed[missed_count] = (uint16_t)i;
        missed_count += !(same & (likely[i] != unused_id));
    }
    memcpy(ids, likely, count * sizeof *ids);
    return missed_count;
}

// The same for a table in the nearest caches, where looking ahead only adds work.
static ALWAYS_INLINE size_t guess_cached(Prober prober, const void *keys, size_t count,
                                         const uint64_t *hashes, uint32_t unused_id, uint32_t *ids,
                                         uint16_t *missed) {
    for (size_t i = 0; i < count; i++) {
        ids[i] = likely_id(prober, hashes[i], unused_id);
    }
    size_t missed_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (UNLIKELY(ids[i] == unused_id || !same_key(prober, key_at(prober, keys, i),
                                                      key_at(prober, prober.keys, ids[i])))) {
            missed[missed_count++] = (uint16_t)i;
        }
    }
    return missed_count;
}

// The slot that holds the key, or else the empty one where it belongs. A NULL key is in no slot.
static ALWAYS_INLINE uint32_t *probe(Prober prober, const char *key, uint64_t hash) {
    for (uint32_t *bucket = home_of(prober, hash);; bucket = next_bucket(prober, bucket)) {
        unsigned matches =
            key ? prober.match_slots(bucket, ~prober.id_mask, tag_of(prober, hash)) : 0;
        for (; matches; matches &= matches - 1) {
            uint32_t *slot = &bucket[__builtin_ctz(matches)];
            if (same_key(prober, key, key_at(prober, prober.keys, (*slot & prober.id_mask) - 1))) {
                return slot;
            }
        }
        unsigned empty = prober.match_slots(bucket, UINT32_MAX, 0);
        if (empty) {
            return &bucket[__builtin_ctz(empty)];
        }
    }
}

// Finds or adds a key, and returns its id.
static ALWAYS_INLINE uint32_t add_by_probing(Prober prober, const char *key, uint64_t hash,
                                             uint32_t *next_id) {
    uint32_t *slot = probe(prober, key, hash);
    if (!*slot) {
        memcpy(prober.keys + *next_id * key_size(prober.words), key, key_size(prober.words));
        *slot = tag_of(prober, hash) | ++*next_id;
    }
    return (*slot & prober.id_mask) - 1;
}

// Where many keys are new, guessing is wasted, and no branch can foresee which they are. So each is
// stored as if it were new, and keeps that place only if its bucket has no such tag.
static ALWAYS_INLINE uint32_t add_blindly(Prober prober, const void *keys, size_t count,
                                          const uint64_t *hashes, uint32_t next_id, uint32_t *ids) {
    for (size_t i = 0; i < count; i++) {
        __builtin_prefetch(home_of(prober, hashes[i + LAG]));
        const char *key = key_at(prober, keys, i);
        uint32_t *bucket = home_of(prober, hashes[i]);
        uint32_t tag = tag_of(prober, hashes[i]);
        unsigned fitting = prober.match_slots(bucket, ~prober.id_mask, tag) |
                           prober.match_slots(bucket, UINT32_MAX, 0);
        if (LIKELY(fitting)) {
            uint32_t *slot = &bucket[__builtin_ctz(fitting)];
            uint32_t id = MIN((*slot & prober.id_mask) - 1, next_id);
            memcpy(prober.keys + next_id * key_size(prober.words), key, key_size(prober.words));
            if (LIKELY(same_key(prober, key, key_at(prober, prober.keys, id)))) {
                next_id += !*slot;
                *slot = tag | (id + 1);
                ids[i] = id;
                continue;
            }
        }
        ids[i] = add_by_probing(prober, key, hashes[i], &next_id);
    }
    return next_id;
}

typedef enum {
    FIND,
    ADD,     // the table must have room for all the keys; new strings are not yet copied
    ADD_NEW, // the same, where many are new
    REINDEX, // the keys are the table's own, from id `next_id` on
} Action;

// Takes up to BATCH keys. Returns the next unused id.
static ALWAYS_INLINE uint32_t act(Prober prober, Action action, const void *keys, size_t count,
                                  uint32_t next_id, uint32_t *ids) {
    uint64_t hashes[BATCH + LOOKAHEAD];
    uint16_t missed[BATCH];
    hash_batch(prober, keys, count, hashes);
    if (action == REINDEX) {
        for (size_t i = 0; i < count; i++) {
            __builtin_prefetch(home_of(prober, hashes[i + LAG]));
            *probe(prober, NULL, hashes[i]) = tag_of(prober, hashes[i]) | ++next_id;
        }
        return next_id;
    }
    if (action == ADD_NEW) {
        return add_blindly(prober, keys, count, hashes, next_id, ids);
    }
    size_t missed_count = prober.slot_bits <= SPARSE_SLOT_BITS
                              ? guess_cached(prober, keys, count, hashes, next_id, ids, missed)
                              : guess_batch(prober, keys, count, hashes, next_id, ids, missed);
    for (size_t k = 0; k < missed_count; k++) {
        size_t i = missed[k];
        const char *key = key_at(prober, keys, i);
        ids[i] = action == ADD ? add_by_probing(prober, key, hashes[i], &next_id)
                               : (*probe(prober, key, hashes[i]) & prober.id_mask) - 1;
    }
    return next_id;
}

static ALWAYS_INLINE uint32_t act_by_shape(const KeyTable *table, SlotMatcher slot_matcher,
                                           StrMatcher str_matcher, Action action, const void *keys,
                                           size_t count, uint32_t next_id, uint32_t *ids) {
#define ACT_ON(words)                                                              \
    act((Prober){words, slot_matcher, str_matcher, table->slots, table->slot_bits, \
                 (1U << table->slot_bits) - 1, table->keys},                       \
        action, keys, count, next_id, ids)
    switch (table->words) {
    case 0:
        return ACT_ON(0);
    case 1:
        return ACT_ON(1);
    case 2:
        return ACT_ON(2);
    default:
        return ACT_ON(table->words);
    }
#undef ACT_ON
}

#if CPU_X86
TARGET_AVX2 static uint32_t run_avx2(const KeyTable *table, Action action, const void *keys,
                                     size_t count, uint32_t next_id, uint32_t *ids) {
    return act_by_shape(table, match_slots_avx2, match_str_avx2, action, keys, count, next_id, ids);
}
#endif

static uint32_t run(const KeyTable *table, Action action, const void *keys, size_t count,
                    uint32_t next_id, uint32_t *ids) {
#if CPU_X86
    if (cpu_has_avx2()) {
        return run_avx2(table, action, keys, count, next_id, ids);
    }
#endif
    return act_by_shape(table, match_slots, str_equal, action, keys, count, next_id, ids);
}

// ---- The table

static void reindex(KeyTable *table, uint32_t first, uint32_t end) {
    while (first < end) {
        const char *keys = (const char *)table->keys + first * key_size(table->words);
        first = run(table, REINDEX, keys, MIN(end - first, BATCH), first, NULL);
    }
}

// The key after the last is always readable, for a guess that has nothing to go by.
static void clear_next_key(KeyTable *table) {
    if (table->words) {
        memset((uint64_t *)table->keys + (size_t)table->count * table->words, 0,
               key_size(table->words));
    } else {
        ((Str *)table->keys)[table->count] = STR_EMPTY;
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
    if (slot_bits > KEY_ID_BITS) {
        return STATUS_NO_MEMORY;
    }
    // The old slots go first, so that the keys may grow into their place.
    Budget *budget = table->bytes.budget;
    memory_free(table->slots);
    table->slots = NULL;
    void *keys;
    TRY_ALLOC(keys = memory_resize(budget, table->keys,
                                   (capacity_of(slot_bits) + 1) * key_size(table->words)));
    table->keys = keys;
    TRY_ALLOC(table->slots = memory_zeroed(budget, sizeof(uint32_t) << slot_bits));
    table->slot_bits = slot_bits;
    table->capacity = (uint32_t)capacity_of(slot_bits);
    clear_next_key(table);
    reindex(table, 0, MIN(key_table_blank(table), table->count));
    reindex(table, table->blank ? table->blank : table->count, table->count);
    return STATUS_OK;
}

Status key_table_add_blank(KeyTable *table) {
    if (!table->blank) {
        TRY(key_table_reserve(table, (size_t)table->count + 1));
        table->blank = ++table->count;
        clear_next_key(table);
    }
    return STATUS_OK;
}

Status key_table_add(KeyTable *table, const void *keys, uint32_t count, uint32_t *ids) {
    for (uint32_t done = 0, step; done < count; done += step) {
        // Keys that repeat within a step are all probed, so a young table takes small ones.
        step = MIN(count - done, table->count ? BATCH : LAG);
        TRY(key_table_reserve(table, (size_t)table->count + step));
        uint32_t first_new = table->count;
        table->count =
            run(table, table->meets_new_keys ? ADD_NEW : ADD,
                (const char *)keys + done * key_size(table->words), step, first_new, ids + done);
        table->meets_new_keys =
            table->count - first_new > step / 4 && table->slot_bits <= CACHED_SLOT_BITS;
        clear_next_key(table);
        if (!table->words && table->count > first_new) {
            TRY(strings_own((Str *)table->keys + first_new, table->count - first_new,
                            &table->bytes));
        }
    }
    return STATUS_OK;
}

void key_table_find(const KeyTable *table, const void *keys, uint32_t count, uint32_t *ids) {
    if (!table->slots) {
        memset(ids, 0xFF, count * sizeof *ids);
        return;
    }
    for (uint32_t done = 0; done < count; done += BATCH) {
        run(table, FIND, (const char *)keys + done * key_size(table->words),
            MIN(count - done, BATCH), table->count, ids + done);
    }
}
