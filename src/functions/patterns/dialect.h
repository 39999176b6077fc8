// Rewrites the regular expressions of REPLACE and GROK in PCRE2's syntax, and notes on the way what
// lets callers avoid running them.
#pragma once

#include "base/arena.h"

typedef enum {
    DIALECT_JAVA,
    DIALECT_ONIGURUMA,
} Dialect;

typedef enum {
    SHAPE_GENERAL,
    SHAPE_LITERAL,   // just `required`
    SHAPE_CLASS,     // one character of a class
    SHAPE_CLASS_RUN, // a class and a plus
} RegexShape;

typedef struct {
    Str text;
    Dialect dialect;
    bool unicode_classes; // \w, \d, \s and \b know more than ASCII
    RegexShape shape;
    Str required; // a literal that every match holds; may be empty
} RegexSource;

// What is malformed is passed on, for PCRE2 to report.
MUST_USE Status regex_translate(Str pattern, Dialect dialect, Arena *arena, RegexSource *source);
