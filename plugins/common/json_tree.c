#include "common/json_tree.h"

#include "base/json_parse.h"
#include "base/number.h"

// What jansson allocates for each of these, malloc's share included.
enum {
    OBJECT_BYTES = 256,
    ARRAY_BYTES = 160,
    MEMBER_BYTES = 112,
    ITEM_BYTES = 48,
    TEXT_BYTES = 64
};

typedef struct {
    json_t *root;
    Budget *budget;
    size_t size;
} Tree;

static void release(void *state) {
    Tree *tree = state;
    json_decref(tree->root);
    budget_refund(tree->budget, tree->size);
}

// jansson's allocator knows no budget, so a tree is charged before it is built.
static size_t tree_size(Str text) {
    size_t size = text.length;
    bool in_string = false;
    for (size_t i = 0; i < text.length; i += 1 + (text.data[i] == '\\')) {
        char each = text.data[i];
        in_string ^= each == '"';
        if (!in_string) {
            size += each == '{'   ? OBJECT_BYTES
                    : each == '[' ? ARRAY_BYTES
                    : each == ':' ? MEMBER_BYTES - TEXT_BYTES
                    : each == ',' ? ITEM_BYTES
                    : each == '"' ? TEXT_BYTES
                                  : 0;
        }
    }
    return size;
}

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

Status json_tree_parse(Str text, Arena *arena, json_t **root, Error *error) {
    Tree *tree;
    TRY_ALLOC(tree = ARENA_NEW(arena, Tree));
    *tree = (Tree){.budget = arena->budget, .size = tree_size(text)};
    TRY_ALLOC(budget_charge(tree->budget, tree->size));
    TRY(arena_defer(arena, release, tree));
    json_error_t problem;
    TRY(json_parse(text, JSON_ALLOW_NUL, &tree->root, &problem));
    if (!tree->root && json_error_code(&problem) == json_error_numeric_overflow) {
        TRY(wrap_unsigned_numbers(&text, arena));
        TRY(json_parse(text, JSON_ALLOW_NUL, &tree->root, &problem));
    }
    *root = tree->root;
    return *root ? STATUS_OK
                 : FAIL(error, STATUS_BAD_DATA, "malformed JSON at line %d, column %d",
                        problem.line, problem.column);
}

json_t *json_find(const json_t *array, const char *key, int64_t id) {
    for (size_t i = json_array_size(array); i-- > 0;) {
        if (json_integer_at(json_array_get(array, i), key, ~id) == id) {
            return json_array_get(array, i);
        }
    }
    return NULL;
}
