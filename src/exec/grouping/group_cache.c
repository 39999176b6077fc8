#include "exec/grouping/group_cache.h"

#include "base/cpu.h"
#include "exec/grouping/key_window.h"

enum { LARGEST_CACHE = 1 << 18 };

#define UNKNOWN_GROUP UINT32_MAX
#define PENDING_GROUP (UINT32_MAX - 1)

// ---- Domains

static KeyWindow window_of(const KeyDomain *domain) {
    return (KeyWindow){domain->origin, domain->size};
}

// The present window is kept if it covers the values.
static bool range_domain(const Vector *flat, const KeyDomain *present, KeyDomain *domain) {
    Storage storage = type_storage(flat->type);
    if (storage == STORAGE_STR || storage == STORAGE_DOUBLE ||
        range_spread(integer_range(flat, MIN(flat->rows, 16))) >= LARGEST_CACHE) {
        return false;
    }
    IntegerRange range = integer_range(flat, flat->rows);
    if (range_spread(range) >= LARGEST_CACHE) {
        return false;
    }
    bool keep = present->form == VECTOR_FLAT && key_window_covers(window_of(present), range);
    KeyWindow window = keep ? window_of(present) : key_window_around(range);
    domain->origin = window.origin;
    domain->size = window.size;
    return true;
}

// False if the vector has no small domain. `*nameless` is set if it cannot be recognized again.
static bool domain_of(const Vector *vector, const KeyDomain *present, KeyDomain *domain,
                      bool *nameless) {
    *domain = (KeyDomain){.form = vector->form, .size = 1};
    if (vector->form == VECTOR_FLAT) {
        return range_domain(vector, present, domain);
    }
    if (vector->form == VECTOR_DICTIONARY) {
        domain->size = vector->dictionary->rows;
        domain->origin = vector->dictionary->identity;
        *nameless |= domain->origin == 0;
        return true;
    }
    Cell cell = vector_cell(vector, 0);
    if (cell.count == 0) {
        domain->origin = UINT64_MAX;
        return true;
    }
    Str bytes = type_storage(vector->type) == STORAGE_STR
                    ? cell_value(cell, 0).str
                    : (Str){vector->values, type_width(vector->type)};
    domain->origin = bytes.length;
    memcpy(domain->constant, bytes.data, MIN(bytes.length, sizeof domain->constant));
    *nameless |= bytes.length > sizeof domain->constant;
    return true;
}

// The number of indexes that the keys can make, or 0 if the cache is not to be used. Clearing it
// costs a little for each index, so it must first be clear that enough rows will come.
static size_t adopt_domains(GroupCache *cache, const Vector *const *keys, uint32_t rows) {
    size_t size = 1;
    size_t widest_new_window = 0;
    for (size_t i = 0; i < cache->key_count && size <= LARGEST_CACHE; i++) {
        KeyDomain domain;
        bool changed = false;
        if (!domain_of(keys[i], &cache->domains[i], &domain, &changed)) {
            return 0;
        }
        if (changed || memcmp(&domain, &cache->domains[i], sizeof domain) != 0) {
            cache->domains[i] = domain;
            cache->rows_seen = 0;
            cache->cleared = false;
            widest_new_window =
                MAX(widest_new_window, domain.form == VECTOR_FLAT ? domain.size : 0);
        }
        size *= domain.size;
    }
    // A wide window that has just been chosen may be gone with the next page, as with rising keys.
    bool fleeting = widest_new_window > rows / 4;
    cache->rows_seen += rows;
    size_t most = MIN(MIN(LARGEST_CACHE, 8 * cache->rows_seen), budget_limit(cache->budget) / 1024);
    return size <= most && !fleeting ? size : 0;
}

static Status clear_groups(GroupCache *cache, size_t size) {
    if (size > cache->capacity) {
        memory_free(cache->groups);
        cache->capacity = 0;
        TRY_ALLOC(cache->groups = memory_alloc(cache->budget, size * sizeof *cache->groups));
        cache->capacity = size;
    }
    memset(cache->groups, 0xFF, size * sizeof *cache->groups);
    cache->cleared = true;
    return STATUS_OK;
}

// ---- Indexes

static Status codes_of(const Vector *vector, const KeyDomain *domain, Arena *scratch,
                       const uint32_t **codes) {
    if (vector->form == VECTOR_DICTIONARY) {
        *codes = vector->codes;
        return STATUS_OK;
    }
    uint32_t *offsets;
    TRY_ALLOC(*codes = offsets = ARENA_ARRAY(scratch, uint32_t, vector->rows));
    key_window_groups(window_of(domain), vector, offsets);
    return STATUS_OK;
}

VECTORIZED(void, append_codes,
           (uint32_t *restrict out, const uint32_t *indexes, const uint32_t *codes, uint32_t size,
            uint32_t rows),
           (out, indexes, codes, size, rows)) {
    for (uint32_t row = 0; row < rows; row++) {
        out[row] = indexes[row] * size + codes[row];
    }
}

// NULL when every key is constant.
static Status indexes_of(const GroupCache *cache, const Vector *const *keys, uint32_t rows,
                         Arena *scratch, const uint32_t **indexes) {
    *indexes = NULL;
    for (size_t i = 0; i < cache->key_count; i++) {
        const uint32_t *codes;
        if (keys[i]->form == VECTOR_CONSTANT) {
            continue;
        }
        TRY(codes_of(keys[i], &cache->domains[i], scratch, &codes));
        if (*indexes) {
            uint32_t *combined;
            TRY_ALLOC(combined = ARENA_ARRAY(scratch, uint32_t, rows));
            append_codes(combined, *indexes, codes, cache->domains[i].size, rows);
            codes = combined;
        }
        *indexes = codes;
    }
    return STATUS_OK;
}

VECTORIZED(bool, any_unknown, (const uint32_t *groups, uint32_t rows), (groups, rows)) {
    uint32_t bits = 0;
    for (uint32_t row = 0; row < rows; row++) {
        bits |= groups[row];
    }
    return bits >> 31;
}

// Looks up one row for each index that the cache does not know.
static Status learn(GroupCache *cache, const Vector *const *keys, const uint32_t *indexes,
                    uint32_t rows, GroupLookup lookup, void *state, Arena *scratch) {
    uint32_t *firsts;
    uint32_t *found;
    const Vector **new_keys;
    TRY_ALLOC(firsts = ARENA_ARRAY(scratch, uint32_t, rows));
    TRY_ALLOC(new_keys = ARENA_ARRAY(scratch, const Vector *, cache->key_count));
    uint32_t *groups = cache->groups;
    uint32_t count = 0;
    for (uint32_t row = 0; row < rows; row++) {
        uint32_t group = groups[indexes[row]];
        groups[indexes[row]] = MIN(group, PENDING_GROUP);
        firsts[count] = row;
        count += group == UNKNOWN_GROUP;
    }
    for (size_t i = 0; i < cache->key_count; i++) {
        TRY_ALLOC(new_keys[i] = vector_take(keys[i], (Selection){firsts, count}, scratch));
    }
    TRY_ALLOC(found = ARENA_ARRAY(scratch, uint32_t, count));
    TRY(lookup(state, new_keys, count, scratch, found));
    for (uint32_t i = 0; i < count; i++) {
        groups[indexes[firsts[i]]] = found[i];
    }
    return STATUS_OK;
}

Status group_cache_resolve(GroupCache *cache, const Vector *const *keys, uint32_t rows,
                           GroupLookup lookup, void *state, Arena *scratch, GroupIds *ids) {
    uint32_t *groups;
    TRY_ALLOC(groups = ARENA_ARRAY(scratch, uint32_t, rows));
    *ids = (GroupIds){.groups = groups, .rows = rows};
    size_t size = adopt_domains(cache, keys, rows);
    if (!size) {
        return lookup(state, keys, rows, scratch, groups);
    }
    if (!cache->cleared) {
        TRY(clear_groups(cache, size));
    }
    const uint32_t *indexes;
    TRY(indexes_of(cache, keys, rows, scratch, &indexes));
    if (!indexes) {
        if (cache->groups[0] == UNKNOWN_GROUP) {
            TRY(learn(cache, keys, &(uint32_t){0}, 1, lookup, state, scratch));
        }
        *ids = (GroupIds){.group = cache->groups[0], .rows = rows};
        return STATUS_OK;
    }
    gather_entries(groups, cache->groups, size, sizeof *groups, indexes, rows);
    if (any_unknown(groups, rows)) {
        TRY(learn(cache, keys, indexes, rows, lookup, state, scratch));
        gather_entries(groups, cache->groups, size, sizeof *groups, indexes, rows);
    }
    return STATUS_OK;
}
