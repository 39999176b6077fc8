// JSON that is not row data, as a tree. An absent member, or one of another type, reads as empty.
#pragma once

#include <jansson.h>

#include "base/arena.h"

// The tree lives as long as the arena, and counts against its budget. A whole number from 2^63 up
// to 2^64 wraps round, as the ids of writers that draw on all 64 bits must.
MUST_USE Status json_tree_parse(Str text, Arena *arena, json_t **tree, Error *error);

static inline Str json_str(const json_t *value) {
    return json_is_string(value) ? (Str){json_string_value(value), json_string_length(value)}
                                 : STR_EMPTY;
}

static inline Str json_str_at(const json_t *object, const char *key) {
    return json_str(json_object_get(object, key));
}

// NULL unless the member is a string.
static inline const char *json_text_at(const json_t *object, const char *key) {
    return json_string_value(json_object_get(object, key));
}

static inline int64_t json_integer_at(const json_t *object, const char *key, int64_t otherwise) {
    const json_t *member = json_object_get(object, key);
    return json_is_integer(member) ? json_integer_value(member) : otherwise;
}

// The last object in the array whose `key` is `id`, or NULL.
json_t *json_find(const json_t *array, const char *key, int64_t id);
