// The encoding is the text with marks put in, all of which sort below any of its characters.
#include "data/version.h"

#include <ctype.h>

#include "base/number.h"

enum {
    MARK_NUMBER = 1, // then a byte for its length, so that 10 follows 9
    MARK_PRERELEASE = 2,
    MARK_RELEASE = 3,
    MARK_INVALID = 0x7F,
    MAX_NUMBER_DIGITS = 127,
};

typedef enum {
    PART_MAIN,
    PART_PRERELEASE,
    PART_BUILD,
} Part;

// Encodes identifiers with dots between them. Returns the end of the output, or NULL if invalid.
static char *encode_part(Str text, Part part, char *out) {
    const char *end = text.data + text.length;
    for (const char *next = text.data;; next++) {
        const char *start = next;
        while (next < end && is_digit(*next)) {
            next++;
        }
        bool numeric = next == end || *next == '.';
        for (; next < end && *next != '.'; next++) {
            if (part == PART_MAIN || (!isalnum((unsigned char)*next) && *next != '-')) {
                return NULL;
            }
        }
        size_t length = (size_t)(next - start);
        if (length == 0) {
            return NULL;
        }
        if (numeric && part != PART_BUILD) {
            if (length > MAX_NUMBER_DIGITS || (length > 1 && *start == '0')) {
                return NULL;
            }
            *out++ = MARK_NUMBER;
            *out++ = (char)length;
        }
        out = mempcpy(out, start, length);
        if (next == end) {
            return out;
        }
        *out++ = '.';
    }
}

// Cuts `*text` at the first separator. The data of what follows it is NULL if there is none.
static Str cut(Str *text, char separator) {
    const char *found = text->length ? memchr(text->data, separator, text->length) : NULL;
    if (!found) {
        return (Str){0};
    }
    size_t position = (size_t)(found - text->data);
    Str after = str_slice(*text, position + 1, text->length);
    text->length = position;
    return after;
}

static char *encode_valid(Str text, char *out) {
    Str build = cut(&text, '+');
    Str prerelease = cut(&text, '-');
    out = encode_part(text, PART_MAIN, out);
    if (out) {
        *out++ = prerelease.data ? MARK_PRERELEASE : MARK_RELEASE;
    }
    if (out && prerelease.data) {
        *out = '-';
        out = encode_part(prerelease, PART_PRERELEASE, out + 1);
    }
    if (out && build.data) {
        *out = '+';
        out = encode_part(build, PART_BUILD, out + 1);
    }
    return out;
}

Status version_encode(Str text, Arena *arena, Str *version) {
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(arena, text.length * 2 + 4));
    char *end = encode_valid(text, bytes);
    if (!end) {
        bytes[0] = MARK_INVALID;
        end = text.length ? mempcpy(bytes + 1, text.data, text.length) : bytes + 1;
    }
    *version = (Str){bytes, (size_t)(end - bytes)};
    return STATUS_OK;
}

size_t version_decode(Str version, char *text) {
    if (version.length && version.data[0] == MARK_INVALID) {
        memcpy(text, version.data + 1, version.length - 1);
        return version.length - 1;
    }
    size_t length = 0;
    for (size_t i = 0; i < version.length; i++) {
        if (version.data[i] == MARK_NUMBER) {
            i++;
        } else if (version.data[i] > MARK_RELEASE) {
            text[length++] = version.data[i];
        }
    }
    return length;
}
