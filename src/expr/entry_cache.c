#include "expr/entry_cache.h"

Status entry_cache_start(EntryCache *cache, Arena *owner) {
    *cache = (EntryCache){.arena = {.budget = owner->budget}};
    return arena_adopt(owner, &cache->arena);
}

// A full page suggests that most entries will be met, so they are computed at once. A selective
// filter leaves few rows, and those must first add up to the dictionary's size.
static bool is_worth_it(const EntryCache *cache, const Vector *vector) {
    uint32_t entries = vector->dictionary->rows;
    if (type_storage(vector->type) != STORAGE_STR && entries > 4 * PAGE_ROWS) {
        return false; // so many numbers repeat little, and are cheap to work on
    }
    return entries <= cache->rows_seen || (cache->identity && vector->rows >= PAGE_ROWS / 2);
}

EntryChoice entry_cache_choose(EntryCache *cache, const Vector *vector) {
    if (vector->form != VECTOR_DICTIONARY) {
        return ENTRIES_NOT_WORTH_IT;
    }
    if (!cache->identity || cache->identity != vector->dictionary->identity) {
        cache->identity = vector->dictionary->identity;
        cache->rows_seen = 0;
        cache->filled = false;
    }
    if (cache->filled) {
        return ENTRIES_CACHED;
    }
    cache->rows_seen += vector->rows;
    if (!is_worth_it(cache, vector)) {
        return ENTRIES_NOT_WORTH_IT;
    }
    arena_reset(&cache->arena);
    return ENTRIES_TO_COMPUTE;
}

const Vector *entry_cache_keep(EntryCache *cache, const Vector *result, Context *context) {
    const Vector *flat = vector_flatten(result, &cache->arena);
    Vector *entries = flat ? ARENA_NEW(&cache->arena, Vector) : NULL;
    if (entries) {
        *entries = *flat;
        entries->identity = context_new_identity(context);
    }
    return entries;
}
