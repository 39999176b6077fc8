// The tree of keys, and its hash table.
#include "common/text/json_keys.h"

#include "base/hash.h"
#include "base/json_text.h"
#include "common/text/byte_mask.h"

enum { FIRST_BUCKETS = 64, LARGEST_TREE_BYTES = 16 << 20 };

static Status new_key(JsonKeys *keys, Str lead, JsonKey **key) {
    TRY_ALLOC(*key = arena_alloc(&keys->arena, sizeof(JsonKey) + lead.length));
    JsonForecast none = {keys->nothing, keys->nothing};
    **key = (JsonKey){.lead_mask = (uint32_t)low_bits(lead.length),
                      .lead_length = (uint32_t)lead.length,
                      .next = none,
                      .first_child = none};
    memcpy((*key)->lead, lead.data, lead.length);
    return STATUS_OK;
}

static Status start_tree(JsonKeys *keys) {
    keys->count = 0;
    keys->bucket_count = FIRST_BUCKETS;
    TRY_ALLOC(keys->buckets = ARENA_ZEROED(&keys->arena, JsonKey *, keys->bucket_count));
    // It is longer than any text.
    TRY(new_key(keys, STR("\xFF"), &keys->nothing));
    keys->nothing->lead_length = UINT32_MAX;
    return new_key(keys, STR(""), &keys->root);
}

Status json_keys_init(JsonKeys *keys, Budget *budget) {
    *keys = (JsonKeys){.arena = {.budget = budget}, .path = {.budget = budget}};
    return start_tree(keys);
}

void json_keys_free(JsonKeys *keys) {
    arena_free(&keys->arena);
    buffer_free(&keys->path);
}

Status json_keys_prune(JsonKeys *keys) {
    if (keys->arena.size < LARGEST_TREE_BYTES) {
        return STATUS_OK;
    }
    arena_free(&keys->arena);
    return start_tree(keys);
}

static Str lead_of(const JsonKey *key) {
    return (Str){key->lead, key->lead_length};
}

static JsonKey **bucket_of(const JsonKeys *keys, const JsonKey *parent, Str lead) {
    uint64_t hash = hash_combine(hash_str(lead), (uintptr_t)parent);
    return &keys->buckets[hash & (keys->bucket_count - 1)];
}

JsonKey *json_keys_find(const JsonKeys *keys, const JsonKey *parent, Str lead) {
    JsonKey *key = *bucket_of(keys, parent, lead);
    while (key && (key->parent != parent || !str_equal(lead_of(key), lead))) {
        key = key->same_hash;
    }
    return key;
}

static void insert(JsonKeys *keys, JsonKey *key) {
    JsonKey **bucket = bucket_of(keys, key->parent, lead_of(key));
    key->same_hash = *bucket;
    *bucket = key;
}

static Status grow_table(JsonKeys *keys) {
    JsonKey **old = keys->buckets;
    size_t old_count = keys->bucket_count;
    JsonKey **buckets;
    TRY_ALLOC(buckets = ARENA_ZEROED(&keys->arena, JsonKey *, old_count * 4));
    keys->buckets = buckets;
    keys->bucket_count = old_count * 4;
    for (size_t i = 0; i < old_count; i++) {
        while (old[i]) {
            JsonKey *key = old[i];
            old[i] = key->same_hash;
            insert(keys, key);
        }
    }
    return STATUS_OK;
}

Status json_keys_add(JsonKeys *keys, JsonKey *parent, Str lead, Str name, JsonKey **key) {
    if (keys->count * 2 >= keys->bucket_count) {
        TRY(grow_table(keys));
    }
    char *unescaped;
    TRY_ALLOC(unescaped = arena_bytes(&keys->arena, name.length));
    TRY(new_key(keys, lead, key));
    (*key)->parent = parent;
    (*key)->name.data = unescaped;
    json_unescape(name, unescaped, &(*key)->name.length);
    insert(keys, *key);
    keys->count++;
    return STATUS_OK;
}

size_t json_key_path_length(const JsonKey *key) {
    size_t length = key->name.length;
    for (key = key->parent; key->parent; key = key->parent) {
        length += key->name.length + 1;
    }
    return length;
}

Status json_keys_path(JsonKeys *keys, const JsonKey *key, Str *path) {
    size_t length = json_key_path_length(key);
    TRY(buffer_reserve(&keys->path, length));
    *path = (Str){keys->path.data, length};
    for (; key->parent; key = key->parent) {
        length -= key->name.length;
        memcpy(keys->path.data + length, key->name.data, key->name.length);
        if (length) {
            keys->path.data[--length] = '.';
        }
    }
    return STATUS_OK;
}
