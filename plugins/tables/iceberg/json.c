#include "json.h"

static void release(void *value) {
    json_decref(value);
}

Status json_read(Str text, Arena *arena, json_t **value, Error *error) {
    json_error_t problem;
    *value = json_loadb(text.data, text.length, JSON_ALLOW_NUL, &problem);
    if (!*value) {
        return FAIL(error, STATUS_BAD_DATA, "malformed JSON at line %d, column %d", problem.line,
                    problem.column);
    }
    return arena_defer(arena, release, *value);
}

json_t *json_find(const json_t *array, const char *key, int64_t id) {
    for (size_t i = json_array_size(array); i-- > 0;) {
        if (json_integer_at(json_array_get(array, i), key, ~id) == id) {
            return json_array_get(array, i);
        }
    }
    return NULL;
}
