#include "output/display.h"

#include <stdio.h>
#include <utf8proc.h>

#include "base/utf8.h"

static Glyph escaped(char letter, int digits, unsigned code) {
    Glyph glyph;
    int length = snprintf(glyph.bytes, sizeof glyph.bytes, "\\%c%.*x", letter, digits, code);
    glyph.length = glyph.width = (uint8_t)length;
    return glyph;
}

static bool steers_terminal(uint32_t code) {
    bool control = code < ' ' || (code >= 0x7F && code < 0xA0);
    bool separator_or_override = code >= 0x2028 && code <= 0x202E;
    bool isolate = code >= 0x2066 && code <= 0x2069;
    return control || separator_or_override || isolate;
}

Glyph display_next(Str *text) {
    const char *start = text->data;
    uint32_t code;
    size_t length = utf8_decode(*text, &code);
    *text = str_slice(*text, MAX(length, 1), text->length);
    if (!length) {
        return escaped('x', 2, (uint8_t)*start);
    }
    if (code == '\n' || code == '\r' || code == '\t') {
        return escaped(code == '\n' ? 'n' : code == '\r' ? 'r' : 't', 0, 0);
    }
    if (steers_terminal(code)) {
        return code < 0x80 ? escaped('x', 2, code) : escaped('u', 4, code);
    }
    Glyph glyph = {.length = (uint8_t)length,
                   .width = code < 0x80 ? 1 : (uint8_t)utf8proc_charwidth((int32_t)code)};
    memcpy(glyph.bytes, start, length);
    return glyph;
}

size_t display_append(char *string, size_t capacity, Str text) {
    size_t length = strlen(string);
    size_t width = 0;
    while (text.length) {
        Glyph glyph = display_next(&text);
        if (length + glyph.length >= capacity) {
            break;
        }
        memcpy(string + length, glyph.bytes, glyph.length);
        length += glyph.length;
        width += glyph.width;
    }
    string[length] = '\0';
    return width;
}
