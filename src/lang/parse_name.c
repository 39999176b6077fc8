// The names of columns: words, quoted names and parameters between dots, in KEEP and DROP also with
// wildcards.
#include "lang/parsing.h"

typedef LIST(char) Text;

static Status append(Parser *parser, Text *text, Str more) {
    for (size_t i = 0; i < more.length; i++) {
        TRY(LIST_PUSH(parser->arena, text, more.data[i]));
    }
    return STATUS_OK;
}

static Str text_from(const Text *text, size_t start) {
    return text->items ? (Str){text->items + start, text->count - start} : STR_EMPTY;
}

static Status append_quoted_name(Parser *parser, Text *text) {
    if (parser->token.text.length == 2) {
        return FAIL_AT(parser->error, parser->token.place, "a name cannot be empty");
    }
    Str name;
    TRY(parser_take_quoted(parser, &name));
    return append(parser, text, name);
}

bool parser_at_name(const Parser *parser) {
    TokenKind kind = parser->token.kind;
    return kind == TOKEN_WORD || kind == TOKEN_QUOTED_NAME || kind == TOKEN_NAME_PARAMETER ||
           parser_parameter_role(parser) != PARAMETER_VALUE;
}

static bool at_parameter(const Parser *parser) {
    return parser->token.kind == TOKEN_NAME_PARAMETER ||
           parser->token.kind == TOKEN_VALUE_PARAMETER;
}

static Status append_part(Parser *parser, Text *text) {
    if (parser->token.kind == TOKEN_QUOTED_NAME) {
        return append_quoted_name(parser, text);
    }
    Str part = parser->token.text;
    if (parser_parameter_role(parser) == PARAMETER_PATTERN) {
        return FAIL_AT(parser->error, parser->token.place,
                       "parameter [%.*s] is a pattern, which only KEEP and DROP take",
                       STR_ARGS(part));
    }
    if (at_parameter(parser)) {
        TRY(parse_text_parameter(parser, &part));
    } else if (parser->token.kind == TOKEN_WORD) {
        parser_advance(parser);
    } else {
        return UNEXPECTED(parser, "a name");
    }
    return append(parser, text, part);
}

// In `a.0`, the lexer took the dot for the start of a number.
static bool accept_dot(Parser *parser) {
    if (parser->token.kind == TOKEN_DECIMAL && parser->token.text.data[0] == '.' &&
        parser->token.place.offset == parser->consumed) {
        parser->token = lexer_wildcard_word(parser->query, ++parser->consumed);
        const char *star = memchr(parser->token.text.data, '*', parser->token.text.length);
        if (star) {
            parser->token.text.length = (size_t)(star - parser->token.text.data);
            parser->token.place.length = (uint32_t)parser->token.text.length;
        }
        return true;
    }
    return parser_accept(parser, ".");
}

Status parse_name(Parser *parser, Str *name) {
    Text text = {0};
    TRY(append_part(parser, &text));
    while (accept_dot(parser)) {
        TRY(append(parser, &text, STR(".")));
        TRY(append_part(parser, &text));
    }
    *name = text_from(&text, 0);
    return STATUS_OK;
}

typedef struct {
    Text text;
    LIST(size_t) stars; // where in the text the wildcards are
} PatternText;

static Status append_wildcards(Parser *parser, PatternText *pattern, Str word) {
    for (size_t i = 0; i < word.length; i++) {
        if (word.data[i] == '*') {
            TRY(LIST_PUSH(parser->arena, &pattern->stars, pattern->text.count + i));
        }
    }
    return append(parser, &pattern->text, word);
}

// Words and quoted names that touch make one part: `a b`*.
static Status append_pattern_part(Parser *parser, PatternText *pattern) {
    if (parser->token.kind == TOKEN_NAME_PARAMETER ||
        parser_parameter_role(parser) == PARAMETER_NAME) {
        return append_part(parser, &pattern->text);
    }
    if (parser->token.kind == TOKEN_VALUE_PARAMETER) {
        Str text;
        TRY(parse_text_parameter(parser, &text));
        return append_wildcards(parser, pattern, text);
    }
    size_t start = pattern->text.count;
    do {
        Token word = lexer_wildcard_word(parser->query, parser->token.place.offset);
        if (parser->token.kind == TOKEN_QUOTED_NAME) {
            TRY(append_quoted_name(parser, &pattern->text));
        } else if (word.text.length) {
            TRY(append_wildcards(parser, pattern, word.text));
            parser->token = word;
            parser_advance(parser);
        } else {
            break;
        }
    } while (parser->token.place.offset == parser->consumed);
    return pattern->text.count > start ? STATUS_OK : UNEXPECTED(parser, "a column's name");
}

Status parse_name_pattern(Parser *parser, NamePattern *pattern) {
    Span start = parser->token.place;
    PatternText read = {0};
    TRY(append_pattern_part(parser, &read));
    while (accept_dot(parser)) {
        TRY(append(parser, &read.text, STR(".")));
        TRY(append_pattern_part(parser, &read));
    }
    *pattern =
        (NamePattern){.text = text_from(&read.text, 0), .place = parser_span_from(parser, start)};
    size_t piece_start = 0;
    for (size_t i = 0; i <= read.stars.count; i++) {
        size_t end = i < read.stars.count ? read.stars.items[i] : read.text.count;
        TRY(LIST_PUSH(parser->arena, &pattern->pieces, str_slice(pattern->text, piece_start, end)));
        piece_start = end + 1;
    }
    return STATUS_OK;
}
