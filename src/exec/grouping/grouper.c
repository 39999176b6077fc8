// A lone key goes into the key table as it is, with null kept aside. Several keys are packed into
// words; a string among them is first numbered by a grouper of its own. A GroupCache stands in
// front of both.
#include "exec/grouper.h"

#include "exec/grouping/group_cache.h"
#include "exec/grouping/key_bits.h"
#include "exec/grouping/key_runs.h"
#include "exec/grouping/key_table.h"

// Some bits of a packed key.
typedef struct {
    uint32_t word;
    uint32_t shift;
    uint32_t width;
} BitField;

typedef struct {
    Type type;
    BitField value;
    BitField null;
    Grouper *strings;
} PackedKey;

struct Grouper {
    Arena arena;
    size_t key_count;
    PackedKey *keys;
    KeyTable table; // its blank is the null of a lone key
    GroupCache cache;
};

// `used` has the bits taken of each word so far.
static BitField place_bits(uint32_t width, uint32_t *used, uint32_t *words) {
    uint32_t word = 0;
    while (used[word] + width > 64) {
        word++;
    }
    used[word] += width;
    *words = MAX(*words, word + 1);
    return (BitField){word, used[word] - width, width};
}

static Status lay_out_keys(Grouper *grouper) {
    uint32_t *used;
    TRY_ALLOC(used = ARENA_ZEROED(&grouper->arena, uint32_t, 2 * grouper->key_count));
    uint32_t *words = &grouper->table.words;
    for (size_t i = 0; i < grouper->key_count; i++) {
        PackedKey *key = &grouper->keys[i];
        if (type_storage(key->type) == STORAGE_STR) {
            TRY(grouper_create(grouper->arena.budget, &key->type, 1, &key->strings));
            key->value = place_bits(KEY_ID_BITS, used, words);
        } else {
            key->value = place_bits(8 * (uint32_t)type_width(key->type), used, words);
            key->null = place_bits(1, used, words);
        }
    }
    return STATUS_OK;
}

static Status set_up(Grouper *grouper, const Type *types, size_t key_count) {
    TRY_ALLOC(grouper->keys = ARENA_ZEROED(&grouper->arena, PackedKey, key_count));
    TRY_ALLOC(grouper->cache.domains = ARENA_ZEROED(&grouper->arena, KeyDomain, key_count));
    grouper->key_count = grouper->cache.key_count = key_count;
    for (size_t i = 0; i < key_count; i++) {
        grouper->keys[i].type = types[i];
    }
    if (key_count == 1) {
        grouper->keys[0].value.width = 64;
        grouper->table.words = type_storage(types[0]) != STORAGE_STR;
        return STATUS_OK;
    }
    return lay_out_keys(grouper);
}

Status grouper_create(Budget *budget, const Type *types, size_t key_count, Grouper **grouper) {
    Arena arena = {.budget = budget};
    TRY_ALLOC(*grouper = ARENA_NEW(&arena, Grouper));
    **grouper = (Grouper){
        .arena = arena, .table = {.bytes = {.budget = budget}}, .cache = {.budget = budget}};
    Status status = set_up(*grouper, types, key_count);
    if (status) {
        grouper_destroy(*grouper);
        *grouper = NULL;
    }
    return status;
}

void grouper_destroy(Grouper *grouper) {
    if (!grouper) {
        return;
    }
    for (size_t i = 0; i < grouper->key_count; i++) {
        grouper_destroy(grouper->keys[i].strings);
    }
    key_table_free(&grouper->table);
    memory_free(grouper->cache.groups);
    arena_free(&grouper->arena);
}

uint32_t grouper_count(const Grouper *grouper) {
    return grouper->key_count ? grouper->table.count : 1;
}

size_t grouper_size(const Grouper *grouper) {
    size_t size = key_table_size(&grouper->table) + grouper->cache.capacity * sizeof(uint32_t);
    for (size_t i = 0; i < grouper->key_count; i++) {
        size += grouper->keys[i].strings ? grouper_size(grouper->keys[i].strings) : 0;
    }
    return size;
}

bool grouper_find_telling_key(const Grouper *grouper, size_t *key) {
    for (size_t i = 0; i < grouper->key_count; i++) {
        const Grouper *strings = grouper->keys[i].strings;
        if (strings && grouper_count(strings) > grouper_count(grouper) / 3) {
            *key = i;
            return true;
        }
    }
    return false;
}

Status grouper_reserve(Grouper *grouper, size_t groups) {
    return grouper->key_count ? key_table_reserve(&grouper->table, groups) : STATUS_OK;
}

// ---- Looking up. The grouper changes only when `adding`.

static Status look_up_keys(Grouper *grouper, bool adding, const void *keys, uint32_t rows,
                           uint32_t *groups) {
    if (adding) {
        return key_table_add(&grouper->table, keys, rows, groups);
    }
    key_table_find(&grouper->table, keys, rows, groups);
    return STATUS_OK;
}

static Status look_up_lone(Grouper *grouper, bool adding, const Vector *key, Arena *scratch,
                           uint32_t *groups) {
    const Vector *values;
    Selection present;
    TRY_ALLOC(key = vector_flatten(key, scratch));
    TRY_ALLOC(values = vector_expand(key, false, scratch, &present));
    const void *table_keys = values->values;
    if (grouper->table.words) {
        const uint64_t *words;
        TRY(key_words(values, scratch, &words));
        table_keys = words;
    }
    if (present.count == key->rows) {
        return look_up_keys(grouper, adding, table_keys, key->rows, groups);
    }
    uint32_t *found;
    TRY_ALLOC(found = ARENA_ARRAY(scratch, uint32_t, present.count));
    TRY(look_up_keys(grouper, adding, table_keys, present.count, found));
    if (adding) {
        TRY(key_table_add_blank(&grouper->table));
    }
    for (uint32_t row = 0, rows = key->rows, null_group = key_table_blank(&grouper->table);
         row < rows; row++) {
        groups[row] = null_group;
    }
    for (uint32_t i = 0; i < present.count; i++) {
        groups[present.rows[i]] = found[i];
    }
    return STATUS_OK;
}

typedef struct {
    uint64_t *words;
    size_t stride;
    uint32_t rows;
} Packed;

static Status pack_string(const PackedKey *key, bool adding, const Vector *vector, Packed packed,
                          Arena *scratch) {
    GroupIds ids = {.rows = packed.rows};
    if (adding) {
        TRY(grouper_add(key->strings, &vector, packed.rows, scratch, &ids));
    } else {
        uint32_t *found;
        TRY_ALLOC(ids.groups = found = ARENA_ARRAY(scratch, uint32_t, packed.rows));
        TRY(grouper_find(key->strings, &vector, packed.rows, scratch, found));
    }
    // An unknown string keeps an id that no string has.
    BitField field = key->value;
    uint64_t mask = ((uint64_t)1 << KEY_ID_BITS) - 1;
    for (uint32_t row = 0; row < packed.rows; row++) {
        packed.words[row * packed.stride + field.word] |= (group_of(ids, row) & mask)
                                                          << field.shift;
    }
    return STATUS_OK;
}

static Status pack_scalar(const PackedKey *key, const Vector *vector, Packed packed,
                          Arena *scratch) {
    const uint64_t *values;
    TRY_ALLOC(vector = vector_flatten(vector, scratch));
    TRY(key_words(vector, scratch, &values));
    const uint8_t *nulls = vector->nulls;
    BitField value = key->value;
    BitField null = key->null;
    for (uint32_t row = 0; row < packed.rows; row++) {
        uint64_t *words = packed.words + row * packed.stride;
        if (nulls) {
            words[value.word] |= (values[row] & ((uint64_t)nulls[row] - 1)) << value.shift;
            words[null.word] |= (uint64_t)nulls[row] << null.shift;
        } else {
            words[value.word] |= values[row] << value.shift;
        }
    }
    return STATUS_OK;
}

static Status look_up_each(Grouper *grouper, bool adding, const Vector *const *keys, uint32_t rows,
                           Arena *scratch, uint32_t *groups) {
    if (grouper->key_count == 1) {
        return look_up_lone(grouper, adding, keys[0], scratch, groups);
    }
    Packed packed = {.stride = grouper->table.words, .rows = rows};
    TRY_ALLOC(packed.words = ARENA_ZEROED(scratch, uint64_t, rows * packed.stride));
    for (size_t i = 0; i < grouper->key_count; i++) {
        const PackedKey *key = &grouper->keys[i];
        TRY(key->strings ? pack_string(key, adding, keys[i], packed, scratch)
                         : pack_scalar(key, keys[i], packed, scratch));
    }
    return look_up_keys(grouper, adding, packed.words, rows, groups);
}

static Status look_up(Grouper *grouper, bool adding, const Vector *const *keys, uint32_t rows,
                      Arena *scratch, uint32_t *groups) {
    KeyRuns runs;
    TRY(key_runs_find(keys, grouper->key_count, rows, scratch, &runs));
    if (!runs.is_start) {
        return look_up_each(grouper, adding, keys, rows, scratch, groups);
    }
    const Vector **firsts;
    uint32_t *found;
    TRY_ALLOC(firsts = ARENA_ARRAY(scratch, const Vector *, grouper->key_count));
    TRY_ALLOC(found = ARENA_ARRAY(scratch, uint32_t, runs.starts.count));
    for (size_t i = 0; i < grouper->key_count; i++) {
        TRY_ALLOC(firsts[i] = vector_take(keys[i], runs.starts, scratch));
    }
    TRY(look_up_each(grouper, adding, firsts, runs.starts.count, scratch, found));
    for (size_t row = 0, run = 0; row < rows; row++) {
        run += runs.is_start[row];
        groups[row] = found[run - 1];
    }
    return STATUS_OK;
}

static Status single_valued(const Grouper *grouper, const Vector *const *keys, Arena *scratch,
                            const Vector *const **singles) {
    const Vector **vectors;
    TRY_ALLOC(*singles = vectors = ARENA_ARRAY(scratch, const Vector *, grouper->key_count));
    for (size_t i = 0; i < grouper->key_count; i++) {
        TRY_ALLOC(vectors[i] =
                      vector_owner(keys[i])->offsets ? key_flatten(keys[i], scratch) : keys[i]);
    }
    return STATUS_OK;
}

static Status add_missing(void *grouper, const Vector *const *keys, uint32_t rows, Arena *scratch,
                          uint32_t *groups) {
    return look_up(grouper, true, keys, rows, scratch, groups);
}

Status grouper_add(Grouper *grouper, const Vector *const *keys, uint32_t rows, Arena *scratch,
                   GroupIds *ids) {
    if (grouper->key_count == 0 || rows == 0) {
        *ids = (GroupIds){.rows = rows, .limit = 1};
        return STATUS_OK;
    }
    TRY(single_valued(grouper, keys, scratch, &keys));
    TRY(group_cache_resolve(&grouper->cache, keys, rows, add_missing, grouper, scratch, ids));
    ids->limit = grouper->table.count;
    return STATUS_OK;
}

Status grouper_find(const Grouper *grouper, const Vector *const *keys, uint32_t rows,
                    Arena *scratch, uint32_t *groups) {
    if (grouper->key_count == 0) {
        memset(groups, 0, rows * sizeof *groups);
        return STATUS_OK;
    }
    TRY(single_valued(grouper, keys, scratch, &keys));
    return look_up((Grouper *)grouper, false, keys, rows, scratch, groups);
}

// ---- Reading keys back

// Writes a field of each packed key as an item of `size` bytes.
static ALWAYS_INLINE void unpack_items(char *restrict out, size_t size, Packed packed,
                                       BitField field) {
    uint64_t mask = UINT64_MAX >> (64 - field.width);
    for (size_t row = 0; row < packed.rows; row++) {
        uint64_t bits = packed.words[row * packed.stride + field.word] >> field.shift & mask;
        memcpy(out + row * size, &bits, size);
    }
}

static void *unpack(size_t size, Packed packed, BitField field, Arena *arena) {
    void *out = arena_alloc(arena, packed.rows * size);
    if (out && size == 1) {
        unpack_items(out, 1, packed, field);
    } else if (out && size == 4) {
        unpack_items(out, 4, packed, field);
    } else if (out) {
        unpack_items(out, 8, packed, field);
    }
    return out;
}

static Status unpack_strings(const PackedKey *key, Packed packed, Arena *arena, Vector *vector) {
    const Grouper *strings = key->strings;
    const uint32_t *ids;
    Str *values;
    TRY_ALLOC(ids = unpack(sizeof *ids, packed, key->value, arena));
    TRY_ALLOC(vector->values = values = ARENA_ARRAY(arena, Str, packed.rows));
    gather(values, strings->table.keys, sizeof *values, ids, packed.rows);
    if (key_table_blank(&strings->table) != NO_GROUP) {
        uint8_t *nulls;
        TRY_ALLOC(vector->nulls = nulls = ARENA_ARRAY(arena, uint8_t, packed.rows));
        for (uint32_t row = 0; row < packed.rows; row++) {
            nulls[row] = ids[row] == key_table_blank(&strings->table);
        }
    }
    return STATUS_OK;
}

static Status read_key(const Grouper *grouper, const PackedKey *key, uint32_t first, Arena *arena,
                       Vector *vector) {
    const KeyTable *table = &grouper->table;
    uint32_t count = vector->rows;
    if (count == 0) {
        vector->values = str_padding;
        return STATUS_OK;
    }
    Packed packed = {(uint64_t *)table->keys + (size_t)first * table->words, table->words, count};
    if (key->strings) {
        return unpack_strings(key, packed, arena, vector);
    }
    TRY_ALLOC(vector->values = table->words
                                   ? unpack(type_width(key->type), packed, key->value, arena)
                                   : (Str *)table->keys + first);
    uint8_t *nulls = NULL;
    if (key->null.width) {
        TRY_ALLOC(nulls = unpack(1, packed, key->null, arena));
    } else if (key_table_blank(&grouper->table) - first < count) {
        TRY_ALLOC(nulls = ARENA_ZEROED(arena, uint8_t, count));
        nulls[key_table_blank(&grouper->table) - first] = 1;
    }
    vector->nulls = nulls && memchr(nulls, 1, count) ? nulls : NULL;
    return STATUS_OK;
}

Status grouper_keys(const Grouper *grouper, uint32_t first, uint32_t count, Arena *arena,
                    const Vector **keys) {
    for (size_t i = 0; i < grouper->key_count; i++) {
        Vector *vector;
        TRY_ALLOC(keys[i] = vector = ARENA_NEW(arena, Vector));
        *vector = (Vector){.type = grouper->keys[i].type, .rows = count};
        TRY(read_key(grouper, &grouper->keys[i], first, arena, vector));
    }
    return STATUS_OK;
}
