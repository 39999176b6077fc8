#include "tables/elasticsearch/json.h"

#include <stdlib.h>

static void release_json(void *value) {
    json_decref(value);
}

Status json_keep(Arena *arena, json_t *value, json_t **kept) {
    TRY_ALLOC(*kept = value);
    return arena_defer(arena, release_json, value);
}

Status json_spell(const json_t *value, Arena *arena, Str *text) {
    char *spelt;
    TRY_ALLOC(spelt = json_dumps(value, JSON_COMPACT | JSON_ENCODE_ANY));
    Status status = arena_copy_str(arena, str_from(spelt), text);
    free(spelt);
    return status;
}

json_t *json_at(const json_t *object, const char *const *keys) {
    json_t *member = json_object_get(object, *keys);
    return keys[1] ? json_at(member, keys + 1) : member;
}
