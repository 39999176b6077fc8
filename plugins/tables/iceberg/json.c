#include "json.h"

#include "base/number.h"

static void release(void *value) {
    json_decref(value);
}

// Some writers draw snapshot ids from all 64 bits, which jansson refuses. They become negative.
static Status wrap_unsigned_numbers(Str *text, Arena *arena) {
    char *copy, *out;
    TRY_ALLOC(copy = out = arena_alloc(arena, text->length + text->length / 16 + NUMBER_TEXT_MAX));
    bool in_string = false;
    for (size_t i = 0, end; i < text->length; i = end) {
        char first = text->data[i];
        in_string ^= first == '"';
        end = MIN(i + 1 + (first == '\\'), text->length);
        while (is_digit(first) && end < text->length && is_digit(text->data[end])) {
            end++;
        }
        uint64_t number;
        Str token = str_slice(*text, i, end);
        if (!in_string && parse_uint64(token, &number) && number > INT64_MAX) {
            out += format_int64((int64_t)number, out);
        } else {
            out = mempcpy(out, token.data, token.length);
        }
    }
    *text = (Str){copy, (size_t)(out - copy)};
    return STATUS_OK;
}

Status json_read(Str text, Arena *arena, json_t **value, Error *error) {
    json_error_t problem;
    *value = json_loadb(text.data, text.length, JSON_ALLOW_NUL, &problem);
    if (!*value && json_error_code(&problem) == json_error_numeric_overflow) {
        TRY(wrap_unsigned_numbers(&text, arena));
        *value = json_loadb(text.data, text.length, JSON_ALLOW_NUL, &problem);
    }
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
