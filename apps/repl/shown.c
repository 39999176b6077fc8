#include "repl/shown.h"

#include <stdio.h>

#include "output/display.h"

size_t shown_width(Str text) {
    size_t width = 0;
    while (text.length) {
        width += display_next(&text).width;
    }
    return width;
}

void print_shown(Str text) {
    while (text.length) {
        Glyph glyph = display_next(&text);
        (void)fwrite(glyph.bytes, 1, glyph.length, stdout);
    }
}

bool is_printable(Str text) {
    while (text.length) {
        Str rest = text;
        Glyph glyph = display_next(&text);
        if (!str_starts_with(rest, (Str){glyph.bytes, glyph.length})) {
            return false;
        }
    }
    return true;
}
