// Building the JSON of requests, and finding things in replies.
#pragma once

#include "common/json_tree.h"

// Gives the value, which may be NULL for lack of memory, to the arena.
MUST_USE Status json_keep(Arena *arena, json_t *value, json_t **kept);

// Both take over the value, which may be NULL for lack of memory.
MUST_USE static inline Status json_put(json_t *object, const char *key, json_t *value) {
    return json_object_set_new(object, key, value) ? STATUS_NO_MEMORY : STATUS_OK;
}

MUST_USE static inline Status json_push(json_t *array, json_t *value) {
    return json_array_append_new(array, value) ? STATUS_NO_MEMORY : STATUS_OK;
}

MUST_USE Status json_spell(const json_t *value, Arena *arena, Str *text);

// The member at the end of some keys: JSON_AT(reply, "hits", "total").
#define JSON_AT(object, ...) json_at(object, (const char *const[]){__VA_ARGS__, NULL})
json_t *json_at(const json_t *object, const char *const *keys);
