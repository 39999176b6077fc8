// When jansson cannot grow the buffer of a token, it drops a byte and goes on: to a wrong value, or
// past the buffer's end. So the first allocation that fails is served from a spare block, and the
// text is wiped, which stops the parser at its next byte.
#include "base/json_parse.h"

#include <stdlib.h>

typedef struct {
    char *text;
    size_t length;
    void *spare;
    size_t spare_size;
    bool starved;
} Parse;

static _Thread_local Parse *under_way;
static json_malloc_t allocate_below;
static json_free_t free_below;

static void *allocate(size_t size) {
    void *block = allocate_below(size);
    Parse *parse = block ? NULL : under_way;
    if (parse && !parse->starved) {
        parse->starved = true;
        memset(parse->text, 0, parse->length);
        if (size <= parse->spare_size) {
            block = parse->spare;
            parse->spare = NULL;
        }
    }
    return block;
}

// jansson has one allocator for the process. Each plugin's copy of this wraps the one that it
// finds, and changes nothing outside its own parses.
__attribute__((constructor)) static void install_allocator(void) {
    json_get_alloc_funcs(&allocate_below, &free_below);
    json_set_alloc_funcs(allocate, free_below);
}

Status json_parse(Str text, size_t flags, json_t **root, json_error_t *problem) {
    enum { FIRST_TOKEN_BUFFER = 16 }; // it doubles
    size_t spare_size = 2 * (text.length + FIRST_TOKEN_BUFFER);
    Parse parse = {malloc(text.length + 1), text.length, allocate_below(spare_size), spare_size,
                   false};
    parse.starved = !parse.text || !parse.spare;
    *root = NULL;
    if (!parse.starved) {
        memcpy(parse.text, text.length ? text.data : "", text.length);
        under_way = &parse;
        *root = json_loadb(parse.text, text.length, flags, problem);
        under_way = NULL;
    }
    free(parse.text);
    if (parse.spare) {
        free_below(parse.spare);
    }
    if (parse.starved) {
        json_decref(*root);
        *root = NULL;
    }
    char *quotation = problem && !*root && !parse.starved ? strstr(problem->text, " near ") : NULL;
    if (quotation) {
        *quotation = '\0';
    }
    return parse.starved ? STATUS_NO_MEMORY : STATUS_OK;
}
