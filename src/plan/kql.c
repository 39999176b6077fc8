// The grammar of KQL. NOT binds tighter than AND, and AND than OR.
//
//   query      = and (OR and)*;  and = not (AND not)*;  not = NOT* primary
//   primary    = "(" query ")" | field comparison value | field ":" "(" values ")"
//              | field ":" "{" query "}" | value
#include "plan/kql.h"

#include <ctype.h>

#include "base/base64.h"
#include "base/utf8.h"

enum {
    MAX_NESTING = 100,
    MAX_TERMS = 100000 // counting each column that a wildcard may stand for
};

typedef struct {
    KqlContext context;
    Str text;
    size_t at;
    unsigned depth;
    size_t terms;
    KqlText field;  // for a value that stands alone
    bool in_values; // between the parentheses of field:( )
    Str path;       // of the enclosing field:{ }, with its dot
} Parser;

static Status refuse(const Parser *parser, const char *reason) {
    return FAIL_AT(parser->context.builder.error, parser->context.place,
                   "invalid KQL at character %zu: %s",
                   utf8_count(str_slice(parser->text, 0, parser->at)) + 1, reason);
}

// NUL at the end.
static char char_at(const Parser *parser, size_t at) {
    return at < parser->text.length ? parser->text.data[at] : '\0';
}

static size_t after_spaces(const Parser *parser, size_t at) {
    while (isspace((uint8_t)char_at(parser, at))) {
        at++;
    }
    return at;
}

static bool take(Parser *parser, const char *symbol) {
    parser->at = after_spaces(parser, parser->at);
    bool found =
        str_starts_with(str_slice(parser->text, parser->at, parser->text.length), str_from(symbol));
    parser->at += found ? strlen(symbol) : 0;
    return found;
}

// The word that starts there; empty if none does.
static Str word_at(const Parser *parser, size_t start) {
    size_t at = start;
    for (char next;
         (next = char_at(parser, at)) && !isspace((uint8_t)next) && !strchr("():<>\"{}", next);) {
        at += next == '\\' && at + 1 < parser->text.length ? 2 : 1;
    }
    return str_slice(parser->text, start, at);
}

static bool take_keyword(Parser *parser, const char *keyword) {
    parser->at = after_spaces(parser, parser->at);
    bool found = str_is(word_at(parser, parser->at), keyword);
    parser->at += found ? strlen(keyword) : 0;
    return found;
}

// Reads the character at `*at`, which may be escaped.
static uint32_t read_character(Str raw, size_t *at) {
    if (raw.data[*at] != '\\' || *at + 1 == raw.length) {
        return utf8_next(raw, at);
    }
    ++*at;
    uint32_t code = utf8_next(raw, at);
    int32_t unit =
        code == 'u' && *at + 4 <= raw.length ? hex_value(str_slice(raw, *at, *at + 4)) : -1;
    *at += unit >= 0 ? 4 : 0;
    return unit >= 0     ? (uint32_t)unit
           : code == 't' ? '\t'
           : code == 'r' ? '\r'
           : code == 'n' ? '\n'
                         : code;
}

Status kql_resolve_escapes(Arena *arena, Str raw, bool quoted, KqlText *result) {
    char *text;
    char *pattern;
    TRY_ALLOC(text = arena_alloc(arena, raw.length * UTF8_MAX_BYTES));
    TRY_ALLOC(pattern = arena_zeroed(arena, raw.length * UTF8_MAX_BYTES + 1));
    *result = (KqlText){.text = {text, 0}, .quoted = quoted};
    for (size_t at = 0, written = 0; at < raw.length;) {
        bool is_wildcard = !quoted && raw.data[at] == '*';
        uint32_t code = read_character(raw, &at);
        if (is_wildcard) {
            result->pattern = pattern;
        } else if (code == '*' || code == '?' || code == '\\') {
            pattern[written++] = '\\';
        }
        written += utf8_encode(code, pattern + written);
        result->text.length += utf8_encode(code, text + result->text.length);
    }
    return STATUS_OK;
}

// Quoted text, or words up to the next keyword or symbol.
static Status read_text(Parser *parser, KqlText *text) {
    bool quoted = take(parser, "\"");
    size_t start = parser->at;
    while (quoted && char_at(parser, parser->at) != '"') {
        if (parser->at >= parser->text.length) {
            parser->at = start - 1;
            return refuse(parser, "this quote is never closed");
        }
        parser->at += char_at(parser, parser->at) == '\\' ? 2 : 1;
    }
    while (!quoted) {
        Str word = word_at(parser, after_spaces(parser, parser->at));
        if (!word.length || str_is(word, "and") || str_is(word, "or") || str_is(word, "not")) {
            break;
        }
        parser->at = (size_t)(word.data - parser->text.data) + word.length;
    }
    if (!quoted && parser->at == start) {
        return refuse(parser, "expected a field or a value");
    }
    Str raw = str_slice(parser->text, start, parser->at);
    parser->at += quoted;
    return kql_resolve_escapes(parser->context.builder.arena, raw, quoted, text);
}

static Status add_term(Parser *parser, KqlText field, const char *comparison, KqlText value,
                       const Expr **expr) {
    parser->terms += field.pattern ? parser->context.scope->entries.count : 1;
    return parser->terms > MAX_TERMS
               ? refuse(parser, "it has more than 100,000 conditions")
               : kql_condition(&parser->context, field, comparison, value, expr);
}

static Status parse_joined(Parser *parser, bool is_and, const Expr **expr);

// Parses with the settings of `inner`, a copy of the parser.
static Status parse_enclosed(Parser *parser, Parser inner, const char *closing, const Expr **expr) {
    if (++inner.depth > MAX_NESTING) {
        return refuse(parser, "it nests more than 100 deep");
    }
    TRY(parse_joined(&inner, false, expr));
    parser->at = inner.at;
    parser->terms = inner.terms;
    return take(parser, closing) ? STATUS_OK
                                 : refuse(parser, *closing == ')' ? "expected AND, OR or )"
                                                                  : "expected AND, OR or }");
}

// After the colon or comparison.
static Status parse_condition(Parser *parser, KqlText field, const char *comparison,
                              const Expr **expr) {
    Arena *arena = parser->context.builder.arena;
    const char *path;
    TRY_ALLOC(path =
                  arena_printf(arena, "%.*s%.*s.", STR_ARGS(parser->path), STR_ARGS(field.text)));
    field.text = (Str){path, strlen(path) - 1};
    if (field.pattern) {
        TRY_ALLOC(field.pattern =
                      arena_printf(arena, "%.*s%s", STR_ARGS(parser->path), field.pattern));
    }
    bool has_values = *comparison == ':' && take(parser, "(");
    if (has_values || (*comparison == ':' && take(parser, "{"))) {
        Parser inner = *parser;
        inner.in_values = has_values;
        inner.field = has_values ? field : inner.field;
        inner.path = str_from(path);
        return parse_enclosed(parser, inner, has_values ? ")" : "}", expr);
    }
    KqlText value;
    TRY(read_text(parser, &value));
    return add_term(parser, field, comparison, value, expr);
}

static Status parse_primary(Parser *parser, const Expr **expr) {
    static const char *const comparisons[] = {":", "<=", "<", ">=", ">"};
    if (take(parser, "(")) {
        return parse_enclosed(parser, *parser, ")", expr);
    }
    KqlText text;
    TRY(read_text(parser, &text));
    for (size_t i = 0; !parser->in_values && i < COUNT_OF(comparisons); i++) {
        if (take(parser, comparisons[i])) {
            return parse_condition(parser, text, comparisons[i], expr);
        }
    }
    return add_term(parser, parser->field, ":", text, expr);
}

static Status parse_negated(Parser *parser, const Expr **expr) {
    bool negated = false;
    while (take_keyword(parser, "not")) {
        negated = !negated;
    }
    const Expr *operand;
    TRY(parse_primary(parser, &operand));
    *expr = operand;
    return negated ? expr_call_named(&parser->context.builder, "not", &operand, 1,
                                     parser->context.place, expr)
                   : STATUS_OK;
}

static Status parse_joined(Parser *parser, bool is_and, const Expr **expr) {
    ExprList operands = {0};
    do {
        TRY(is_and ? parse_negated(parser, expr) : parse_joined(parser, true, expr));
        TRY(LIST_PUSH(parser->context.builder.arena, &operands, *expr));
    } while (take_keyword(parser, is_and ? "and" : "or"));
    return kql_join(&parser->context, is_and, operands, expr);
}

static Status apply_options(Parser *parser, const Options *options) {
    ExprBuilder *builder = &parser->context.builder;
    TRY(options_check_known(options, &function_find(STR("kql"))->options, 1, builder->error));
    TRY(options_bool(options, "case_insensitive", &parser->context.ignores_case, builder->error));
    TRY(kql_use_zone(&parser->context, options_get(options, "time_zone")));
    const char *field = options_get(options, "default_field");
    return kql_resolve_escapes(builder->arena, str_from(field ? field : "*"), false,
                               &parser->field);
}

Status kql_translate(const ExprBuilder *builder, Str query, const Options *options,
                     const Scope *scope, Span place, const Expr **result) {
    Parser parser = {.context = {.builder = *builder, .scope = scope, .place = place},
                     .text = query,
                     .path = STR_EMPTY};
    TRY(apply_options(&parser, options));
    if (str_trim(query).length == 0) {
        return kql_join(&parser.context, true, (ExprList){0}, result);
    }
    TRY(parse_joined(&parser, false, result));
    return parser.at == query.length
               ? STATUS_OK
               : refuse(&parser,
                        "expected AND or OR; quote a value that holds any of ( ) : < > \" { }");
}
