// A view of bytes that someone else owns.
#pragma once

#include <string.h>

#include "base/status.h"

typedef struct {
    const char *data;
    size_t length;
} Str;

#define STR(literal) ((Str){"" literal, sizeof(literal) - 1})

// For "%.*s".
#define STR_ARGS(text) (int)(text).length, (text).data

// The empty string, padded like one in a vector.
extern const char str_padding[];
#define STR_EMPTY ((Str){str_padding, 0})

static inline Str str_from(const char *c_string) {
    return (Str){c_string, strlen(c_string)};
}

static inline Str str_slice(Str text, size_t start, size_t end) {
    return (Str){text.data + start, end - start};
}

static inline bool str_equal(Str a, Str b) {
    return a.length == b.length && (a.length == 0 || memcmp(a.data, b.data, a.length) == 0);
}

// By unsigned bytes, which for UTF-8 is by code point.
static inline int str_compare(Str a, Str b) {
    size_t shared = MIN(a.length, b.length);
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : COMPARE(a.length, b.length);
}

static inline bool str_starts_with(Str text, Str prefix) {
    return text.length >= prefix.length && str_equal(str_slice(text, 0, prefix.length), prefix);
}

static inline bool str_ends_with(Str text, Str suffix) {
    return text.length >= suffix.length &&
           str_equal(str_slice(text, text.length - suffix.length, text.length), suffix);
}

// Moves `rest` past the prefix, if it starts with it.
static inline bool str_take_prefix(Str *rest, Str prefix) {
    bool found = str_starts_with(*rest, prefix);
    if (found) {
        *rest = str_slice(*rest, prefix.length, rest->length);
    }
    return found;
}

static inline bool str_contains(Str text, char byte) {
    return text.length && memchr(text.data, byte, text.length);
}

// Only the case of ASCII letters is ignored, in any locale.
bool str_equal_any_case(Str a, Str b);

// Compares with a keyword, ignoring ASCII case.
bool str_is(Str text, const char *keyword);

// Whether a NULL-terminated list, which may itself be NULL, has the text: as str_is() sees it, or
// to the letter.
bool str_is_any(Str text, const char *const *keywords);
bool name_is_listed(const char *name, const char *const *names);

// The same as str_is_any(), for keywords with a space between each two.
bool str_is_among(Str text, const char *keywords);

// Drops ASCII white space from both ends.
Str str_trim(Str text);

// Takes the text before the next separator off `rest`. False once all pieces are taken; a text
// with n separators has n + 1 pieces.
bool str_split(Str *rest, char separator, Str *piece);

// Finds the known name nearest to a misspelt one: start with {.typed = name}, offer each
// candidate, then read `best`, whose data is NULL when none is near.
typedef struct {
    Str typed;
    Str best;
    size_t distance;
} Suggestion;

void suggestion_offer(Suggestion *suggestion, Str candidate);

// Adds the best candidate, if there is one, to the message of a failure. Returns `status`.
static inline Status suggestion_add(const Suggestion *suggestion, Status status, Error *error) {
    if (suggestion->best.length) {
        error_append(error, "; did you mean [%.*s]?", STR_ARGS(suggestion->best));
    }
    return status;
}
