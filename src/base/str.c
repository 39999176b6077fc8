#include "base/str.h"

#include "base/memory.h"

const char str_padding[MEMORY_PADDING] = {0};

static char ascii_lower(char c) {
    return (char)(c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c);
}

static bool ascii_space(char c) {
    return c == ' ' || (c >= '\t' && c <= '\r');
}

bool str_equal_any_case(Str a, Str b) {
    for (size_t i = 0; a.length == b.length && i < a.length; i++) {
        if (ascii_lower(a.data[i]) != ascii_lower(b.data[i])) {
            return false;
        }
    }
    return a.length == b.length;
}

bool str_is(Str text, const char *keyword) {
    for (size_t i = 0; i < text.length; i++) {
        if (!keyword[i] || ascii_lower(text.data[i]) != ascii_lower(keyword[i])) {
            return false;
        }
    }
    return !keyword[text.length];
}

bool str_is_any(Str text, const char *const *keywords) {
    while (keywords && *keywords && !str_is(text, *keywords)) {
        keywords++;
    }
    return keywords && *keywords;
}

bool name_is_listed(const char *name, const char *const *names) {
    while (names && *names && strcmp(*names, name) != 0) {
        names++;
    }
    return names && *names;
}

bool str_is_among(Str text, const char *keywords) {
    Str rest = str_from(keywords);
    for (Str keyword; str_split(&rest, ' ', &keyword);) {
        if (str_equal_any_case(text, keyword)) {
            return true;
        }
    }
    return false;
}

Str str_trim(Str text) {
    while (text.length && ascii_space(text.data[0])) {
        text = str_slice(text, 1, text.length);
    }
    while (text.length && ascii_space(text.data[text.length - 1])) {
        text.length--;
    }
    return text;
}

bool str_split(Str *rest, char separator, Str *piece) {
    if (!rest->data) {
        return false;
    }
    const char *found = memchr(rest->data, separator, rest->length);
    *piece = found ? (Str){rest->data, (size_t)(found - rest->data)} : *rest;
    *rest = found ? str_slice(*rest, piece->length + 1, rest->length) : (Str){0};
    return true;
}

enum { LONGEST_SUGGESTED = 127 };

// Insertions, deletions, replacements and swaps of neighbours, ignoring case.
static size_t edit_distance(Str a, Str b) {
    uint8_t rows[3][LONGEST_SUGGESTED + 1] = {0};
    for (size_t j = 0; j <= b.length; j++) {
        rows[0][j] = (uint8_t)j;
    }
    for (size_t i = 1; i <= a.length; i++) {
        uint8_t *row = rows[i % 3];
        const uint8_t *above = rows[(i + 2) % 3];
        const uint8_t *two_above = rows[(i + 1) % 3];
        row[0] = (uint8_t)i;
        for (size_t j = 1; j <= b.length; j++) {
            bool differ = ascii_lower(a.data[i - 1]) != ascii_lower(b.data[j - 1]);
            int best = MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + differ);
            if (i > 1 && j > 1 && ascii_lower(a.data[i - 1]) == ascii_lower(b.data[j - 2]) &&
                ascii_lower(a.data[i - 2]) == ascii_lower(b.data[j - 1])) {
                best = MIN(best, two_above[j - 2] + 1);
            }
            row[j] = (uint8_t)best;
        }
    }
    return rows[a.length % 3][b.length];
}

void suggestion_offer(Suggestion *suggestion, Str candidate) {
    Str typed = suggestion->typed;
    size_t longer = MAX(typed.length, candidate.length);
    if (longer > LONGEST_SUGGESTED) {
        return;
    }
    size_t distance = edit_distance(typed, candidate);
    bool near = distance <= (longer + 1) / 3;
    if (near && (!suggestion->best.data || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}
