// The parser's view of its tokens.
#include "lang/parsing.h"

enum { MAX_QUOTED_BYTES = 40 };

void parser_advance(Parser *parser) {
    parser->consumed = parser->token.place.offset + parser->token.place.length;
    parser->token =
        (parser->is_sql ? lexer_sql_token : lexer_token)(parser->query, parser->consumed);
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
    if (parser->is_sql) {
        return "";
    }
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
                     opening == '/'                             ? "comment"
                     : opening == (parser->is_sql ? '\'' : '"') ? "string"
                                                                : "quoted name");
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

Status parser_take_quoted(Parser *parser, Str *text) {
    Str quoted = parser->token.text;
    char *start, *end;
    TRY_ALLOC(start = end = arena_bytes(parser->arena, quoted.length));
    for (size_t i = 1; i + 1 < quoted.length; i++) {
        *end++ = quoted.data[i];
        i += quoted.data[i] == quoted.data[0];
    }
    *text = (Str){start, (size_t)(end - start)};
    parser_advance(parser);
    return STATUS_OK;
}
