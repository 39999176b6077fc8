// The differences between PCRE2 and the engines whose syntax ES|QL exposes: \u escapes, names of
// properties, nested and intersected classes, and some flags.
#include "functions/patterns/dialect.h"

#include <ctype.h>

#include "base/base64.h"
#include "base/utf8.h"

enum { MAX_CLASS_NESTING = 32 };

typedef struct {
    Str pattern;
    size_t at;
    RegexSource *source;
    Buffer out;
    bool has_flags;
} Translator;

typedef enum {
    PIECE_LITERAL,
    PIECE_CLASS,
    PIECE_OTHER,
} PieceKind;

static Str rest_of(const Translator *translator) {
    return str_slice(translator->pattern, translator->at, translator->pattern.length);
}

static bool take(Translator *translator, const char *text) {
    bool found = str_starts_with(rest_of(translator), str_from(text));
    translator->at += found ? strlen(text) : 0;
    return found;
}

// The length of the rest up to and with `end`; all of it if there is none.
static size_t length_through(const Translator *translator, const char *end) {
    Str rest = rest_of(translator);
    const char *found = memmem(rest.data, rest.length, end, strlen(end));
    return found ? (size_t)(found - rest.data) + strlen(end) : rest.length;
}

static Status emit(Translator *translator, const char *text) {
    return buffer_append_str(&translator->out, str_from(text));
}

static Status copy(Translator *translator, size_t length) {
    translator->at += length;
    return buffer_append(&translator->out, translator->pattern.data + translator->at - length,
                         length);
}

// ---- Escapes

static bool take_code_unit(Translator *translator, uint32_t least, uint32_t most, uint32_t *code) {
    Str rest = rest_of(translator);
    int32_t unit = rest.length >= 6 && str_starts_with(rest, STR("\\u"))
                       ? hex_value(str_slice(rest, 2, 6))
                       : -1;
    if (unit < (int32_t)least || unit > (int32_t)most) {
        return false;
    }
    translator->at += 6;
    *code = (uint32_t)unit;
    return true;
}

static Status translate_property(Translator *translator, bool negated, bool in_class) {
    static const char *const posix[] = {"alnum", "alpha", "ascii", "blank", "cntrl",
                                        "digit", "graph", "lower", "print", "punct",
                                        "space", "upper", "word",  "xdigit"};
    size_t length = length_through(translator, "}");
    Str name = str_slice(rest_of(translator), 0, length ? length - 1 : 0);
    for (size_t i = 0; i < COUNT_OF(posix); i++) {
        if (str_is(name, posix[i])) {
            translator->at += length;
            return buffer_printf(&translator->out, "%s[:%s%s:]%s", in_class ? "" : "[",
                                 negated ? "^" : "", posix[i], in_class ? "" : "]");
        }
    }
    TRY(emit(translator, negated ? "\\P{" : "\\p{"));
    return copy(translator, take(translator, "Is") ? length - 2 : length);
}

static Status translate_escape(Translator *translator, bool in_class, PieceKind *kind) {
    *kind = PIECE_OTHER;
    uint32_t code;
    uint32_t low;
    if (take_code_unit(translator, 0, 0xFFFF, &code)) {
        if (code >= 0xD800 && code < 0xDC00 && take_code_unit(translator, 0xDC00, 0xDFFF, &low)) {
            code = unicode_from_surrogates(code, low);
        }
        return buffer_printf(&translator->out, "\\x{%x}", code);
    }
    Str rest = rest_of(translator);
    uint8_t letter = rest.length > 1 ? (uint8_t)rest.data[1] : 'x';
    if (letter == 'Q') {
        return copy(translator, length_through(translator, "\\E"));
    }
    *kind = letter && strchr("dDsSwWhHpP", letter) ? PIECE_CLASS
            : ispunct(letter)                      ? PIECE_LITERAL
                                                   : PIECE_OTHER;
    if (take(translator, "\\p{") || take(translator, "\\P{")) {
        return translate_property(translator, letter == 'P', in_class);
    }
    if (translator->source->dialect == DIALECT_ONIGURUMA && take(translator, "\\h")) {
        return emit(translator, in_class ? "[:xdigit:]" : "[[:xdigit:]]");
    }
    return copy(translator, MIN(rest.length, tolower(letter) == 'p' || letter == 'c' ? 3 : 2));
}

// ---- Classes

static bool at_posix_class(const Translator *translator) {
    return translator->source->dialect == DIALECT_ONIGURUMA &&
           str_starts_with(rest_of(translator), STR("[:"));
}

// Plain members, up to the end of the class, an intersection or a nested class.
static Status translate_members(Translator *translator, bool first) {
    bool after_class = false;
    for (size_t start = translator->at; translator->at < translator->pattern.length;
         first = false) {
        Str rest = rest_of(translator);
        char next = rest.data[0];
        PieceKind kind = PIECE_LITERAL;
        if (next == '\\') {
            TRY(translate_escape(translator, true, &kind));
        } else if (at_posix_class(translator)) {
            TRY(copy(translator, length_through(translator, ":]")));
            kind = PIECE_CLASS;
        } else if (next == '[' || (next == ']' && !first) || str_starts_with(rest, STR("&&"))) {
            break;
        } else {
            bool special =
                next == '-' ? after_class : translator->at == start && ispunct((uint8_t)next);
            TRY(emit(translator, special ? "\\" : ""));
            TRY(copy(translator, 1));
        }
        after_class = kind == PIECE_CLASS;
    }
    return STATUS_OK;
}

static Status translate_class(Translator *translator, unsigned depth);

// Each side of an intersection becomes a lookahead over the union of its parts.
static Status translate_class_algebra(Translator *translator, bool negated, unsigned depth) {
    TRY(emit(translator, negated ? "(?:(?!(?=(*F)" : "(?:(?:(?=(*F)"));
    for (bool first = true; first || !take(translator, "]"); first = false) {
        if (translator->at == translator->pattern.length || depth > MAX_CLASS_NESTING) {
            translator->at = translator->pattern.length;
            return emit(translator, "[");
        }
        if (take(translator, "&&")) {
            TRY(emit(translator, ")(?=(*F)"));
        } else if (!at_posix_class(translator) && take(translator, "[")) {
            TRY(emit(translator, "|"));
            TRY(translate_class(translator, depth + 1));
        } else {
            TRY(emit(translator, "|["));
            TRY(translate_members(translator, first));
            TRY(emit(translator, "]"));
        }
    }
    return emit(translator, "))(?s:.))");
}

// After the opening bracket.
static Status translate_class(Translator *translator, unsigned depth) {
    bool negated = take(translator, "^");
    size_t start = translator->at;
    size_t written = translator->out.length;
    TRY(emit(translator, negated ? "[^" : "["));
    TRY(translate_members(translator, true));
    if (take(translator, "]")) {
        return emit(translator, "]");
    }
    translator->at = start;
    translator->out.length = written;
    return translate_class_algebra(translator, negated, depth);
}

// ---- The whole

// After "(?".
static Status translate_flags(Translator *translator) {
    bool java = translator->source->dialect == DIALECT_JAVA;
    TRY(emit(translator, "(?"));
    for (; translator->at < translator->pattern.length; translator->at++) {
        char flag = translator->pattern.data[translator->at];
        if (!flag || !strchr("idmsuxU-", flag)) {
            break;
        }
        translator->has_flags = true;
        translator->source->unicode_classes |= flag == 'U';
        if (!strchr("duU", flag)) {
            TRY(buffer_append(&translator->out, flag == 'm' && !java ? "s" : &flag, 1));
        }
    }
    return STATUS_OK;
}

// Moves past a character, a class, or a piece of other syntax. `depth` counts open groups.
static Status translate_piece(Translator *translator, PieceKind *kind, int *depth) {
    Str rest = rest_of(translator);
    char next = rest.data[0];
    *depth += (next == '(') - (next == ')');
    *kind = next == '[' ? PIECE_CLASS : strchr("^$.|?*+(){}", next) ? PIECE_OTHER : PIECE_LITERAL;
    if (next == '\\') {
        return translate_escape(translator, false, kind);
    }
    if (take(translator, "[")) {
        return translate_class(translator, 0);
    }
    return take(translator, "(?") ? translate_flags(translator)
                                  : copy(translator, utf8_forward(rest, 0, 1));
}

static bool next_is(const Translator *translator, const char *choices) {
    return translator->at < translator->pattern.length &&
           strchr(choices, translator->pattern.data[translator->at]);
}

// `literals` has room for the whole pattern.
static Status translate_pattern(Translator *translator, char *literals) {
    RegexSource *source = translator->source;
    Str run = {literals, 0};
    bool has_choice = false;
    bool in_argument = false; // digits and names after an escape or a brace are not literals
    int depth = 0;
    source->shape = translator->pattern.length ? SHAPE_LITERAL : SHAPE_GENERAL;
    while (translator->at < translator->pattern.length) {
        size_t start = translator->at;
        PieceKind kind;
        TRY(translate_piece(translator, &kind, &depth));
        Str piece = str_slice(translator->pattern, start, translator->at);
        bool escaped = piece.data[0] == '\\';
        has_choice |= depth == 0 && piece.data[0] == '|';
        in_argument = kind == PIECE_OTHER ? escaped || piece.data[0] == '{'
                                          : in_argument && kind == PIECE_LITERAL && !escaped;
        if (kind == PIECE_LITERAL && depth == 0 && !in_argument && !next_is(translator, "?*{")) {
            memcpy((char *)run.data + run.length, piece.data + escaped, piece.length - escaped);
            run.length += piece.length - escaped;
            source->required = run.length > source->required.length ? run : source->required;
            continue;
        }
        run = (Str){run.data + run.length, 0};
        source->shape = SHAPE_GENERAL;
        if (kind == PIECE_CLASS && start == 0 &&
            (!rest_of(translator).length || str_is(rest_of(translator), "+"))) {
            source->shape = rest_of(translator).length ? SHAPE_CLASS_RUN : SHAPE_CLASS;
            return copy(translator, rest_of(translator).length);
        }
    }
    if (has_choice || translator->has_flags) {
        source->required = STR_EMPTY;
    }
    return STATUS_OK;
}

Status regex_translate(Str pattern, Dialect dialect, Arena *arena, RegexSource *source) {
    *source = (RegexSource){
        .dialect = dialect, .unicode_classes = dialect == DIALECT_ONIGURUMA, .required = STR_EMPTY};
    char *literals;
    TRY_ALLOC(literals = arena_alloc(arena, pattern.length));
    Translator translator = {.pattern = pattern, .source = source, .out.budget = arena->budget};
    Status status = translate_pattern(&translator, literals);
    if (!status) {
        status = arena_copy_str(arena, buffer_str(&translator.out), &source->text);
    }
    buffer_free(&translator.out);
    return status;
}
