#include "source/glob.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <locale.h>
#include <pthread.h>

#include "base/number.h"

enum { MAX_BRACE_GROUPS = 32 };

// The position of the first `wanted` that is not escaped or enclosed; else the length.
static size_t find_outside(Str text, char wanted) {
    size_t depth = 0;
    for (size_t i = 0; i < text.length; i++) {
        char c = text.data[i];
        const char *bracket = c == '[' ? memchr(text.data + i, ']', text.length - i) : NULL;
        if (c == wanted && depth == 0) {
            return i;
        }
        if (bracket) {
            i = (size_t)(bracket - text.data);
        }
        i += c == '\\';
        depth += c == '{';
        depth -= c == '}' && depth > 0;
    }
    return text.length;
}

bool glob_split_list(Str *rest, Str *item) {
    if (!rest->data) {
        return false;
    }
    size_t comma = find_outside(*rest, ',');
    *item = str_slice(*rest, 0, comma);
    *rest = comma < rest->length ? str_slice(*rest, comma + 1, rest->length) : (Str){0};
    return true;
}

typedef struct {
    int64_t first;
    int64_t last;
    int width; // for leading zeros
} Range;

static bool parse_range(Str text, Range *range) {
    const char *dots = memmem(text.data, text.length, "..", 2);
    if (!dots) {
        return false;
    }
    Str first = str_slice(text, 0, (size_t)(dots - text.data));
    Str last = str_slice(text, first.length + 2, text.length);
    if (!parse_int64(first, &range->first) || !parse_int64(last, &range->last)) {
        return false;
    }
    bool padded =
        (first.length > 1 && *first.data == '0') || (last.length > 1 && *last.data == '0');
    range->width = padded ? (int)MAX(first.length, last.length) : 0;
    return true;
}

static Status expand(const char *text, int groups, Arena *arena, StrList *patterns, Error *error) {
    TRY_ALLOC(text);
    if (patterns->count == MAX_GLOB_ALTERNATIVES || groups > MAX_BRACE_GROUPS) {
        return FAIL(error, STATUS_BAD_QUERY,
                    "a pattern may have %d pairs of braces, which stand for at most %d names",
                    MAX_BRACE_GROUPS, MAX_GLOB_ALTERNATIVES);
    }
    Str pattern = str_from(text);
    Str head = str_slice(pattern, 0, find_outside(pattern, '{'));
    Str rest = str_slice(pattern, MIN(head.length + 1, pattern.length), pattern.length);
    Str body = str_slice(rest, 0, find_outside(rest, '}'));
    if (body.length == rest.length) {
        return LIST_PUSH(arena, patterns, pattern);
    }
    const char *tail = body.data + body.length + 1;

    Range range;
    if (parse_range(body, &range)) {
        for (int64_t n = range.first;; n += COMPARE(range.last, range.first)) {
            TRY(expand(
                arena_printf(arena, "%.*s%0*" PRId64 "%s", STR_ARGS(head), range.width, n, tail),
                groups + 1, arena, patterns, error));
            if (n == range.last) {
                return STATUS_OK;
            }
        }
    }
    for (Str choice; glob_split_list(&body, &choice);) {
        TRY(expand(arena_printf(arena, "%.*s%.*s%s", STR_ARGS(head), STR_ARGS(choice), tail),
                   groups + 1, arena, patterns, error));
    }
    return STATUS_OK;
}

Status glob_expand_braces(Str pattern, Arena *arena, StrList *patterns, Error *error) {
    return expand(arena_c_string(arena, pattern), 0, arena, patterns, error);
}

size_t glob_literal_length(Str pattern) {
    size_t length = 0;
    while (length < pattern.length && !strchr("*?[\\", pattern.data[length])) {
        length++;
    }
    return length;
}

static locale_t utf8_locale; // NULL, which uselocale() ignores, on a system without one

static void load_utf8_locale(void) {
    utf8_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
}

bool glob_matches(const char *pattern, const char *name) {
    // Only `?` and brackets need to know where characters end, and loading a locale takes time.
    if (!strpbrk(pattern, "?[")) {
        return fnmatch(pattern, name, 0) == 0;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_utf8_locale);
    locale_t previous = uselocale(utf8_locale);
    bool matches = fnmatch(pattern, name, 0) == 0;
    uselocale(previous);
    return matches;
}
