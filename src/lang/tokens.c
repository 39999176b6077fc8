// The parser's view of its tokens.
#include "lang/parsing.h"

enum { MAX_QUOTED_BYTES = 40 };

void parser_advance(Parser *parser) {
    parser->consumed = parser->token.place.offset + parser->token.place.length;
    parser->token = lexer_token(parser->query, parser->consumed);
}

bool parser_at(const Parser *parser, const char *text) {
    TokenKind kind = parser->token.kind;
    return (kind == TOKEN_WORD || kind == TOKEN_SYMBOL) && str_is(parser->token.text, text);
}

bool parser_accept(Parser *parser, const char *text) {
    if (!parser_at(parser, text)) {
        return false;
    }
    parser_advance(parser);
    return true;
}

Status parser_expect(Parser *parser, const char *text) {
    if (parser_accept(parser, text)) {
        return STATUS_OK;
    }
    const char *expected;
    TRY_ALLOC(expected = arena_printf(parser->arena, "[%s]", text));
    return UNEXPECTED(parser, expected);
}

// What people who know SQL, or who paste from a document, probably meant.
static const char *advice(const Parser *parser) {
    if (parser_at(parser, "'") || str_starts_with(parser->token.text, STR("\xE2\x80"))) {
        return "; strings take plain double quotes";
    }
    return parser_at(parser, "=") ? "; outside WHERE, compare with [==]" : "";
}

void parser_describe_surprise(const Parser *parser, const char *expected) {
    Token token = parser->token;
    if (token.kind == TOKEN_UNCLOSED) {
        char opening = token.text.data[0];
        error_set_at(parser->error, token.place, "this %s is never closed",
                     opening == '"'   ? "string"
                     : opening == '`' ? "quoted name"
                                      : "comment");
    } else if (token.kind == TOKEN_END) {
        error_set_at(parser->error, (Span){parser->consumed, 0}, "expected %s, but the query ends",
                     expected);
    } else if (token.text.length > MAX_QUOTED_BYTES) {
        error_set_at(parser->error, token.place, "expected %s", expected);
    } else {
        error_set_at(parser->error, token.place, "expected %s, found [%.*s]%s", expected,
                     STR_ARGS(token.text), advice(parser));
    }
}

Span parser_span_from(const Parser *parser, Span first) {
    return (Span){first.offset, parser->consumed - first.offset};
}

Status parser_descend(Parser *parser) {
    if (++parser->nesting > MAX_NESTING) {
        return FAIL_AT(parser->error, parser->token.place,
                       "the query is nested more than %d levels deep", MAX_NESTING);
    }
    return STATUS_OK;
}
