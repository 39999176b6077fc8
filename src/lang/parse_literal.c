// Constants: numbers, spans, strings, lists, parameters and maps of options.
#include <math.h>

#include "base/number.h"
#include "data/builder.h"
#include "data/convert.h"
#include "data/time_span.h"
#include "lang/parsing.h"

typedef struct {
    Type type;
    Value value;
} Scalar;

static bool is_number(Token token) {
    return token.kind == TOKEN_INTEGER || token.kind == TOKEN_DECIMAL;
}

// A sign belongs to its number, so that the least integer is an integer.
static bool at_number(const Parser *parser) {
    Parser ahead = *parser;
    if (!parser_accept(&ahead, "-")) {
        parser_accept(&ahead, "+");
    }
    return is_number(ahead.token);
}

bool parser_at_literal(const Parser *parser) {
    if (parser->token.kind == TOKEN_VALUE_PARAMETER) {
        return parser_parameter_role(parser) == PARAMETER_VALUE;
    }
    return parser->token.kind == TOKEN_STRING || parser_at(parser, "[") ||
           parser_at(parser, "true") || parser_at(parser, "false") || parser_at(parser, "null") ||
           at_number(parser);
}

static Status unescape(const Parser *parser, Str body, Str *text) {
    static const char escapes[] = "tnr\"\\";
    static const char meanings[] = "\t\n\r\"\\";
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(parser->arena, body.length));
    size_t length = 0;
    for (size_t i = 0; i < body.length; i++) {
        char c = body.data[i];
        if (c == '\\') {
            const char *escape = memchr(escapes, body.data[++i], sizeof escapes - 1);
            if (!escape) {
                return FAIL_AT(parser->error, ((Span){parser->token.place.offset + (uint32_t)i, 1}),
                               "unknown escape in a string; write a backslash as \\\\, or use "
                               "\"\"\"triple quotes\"\"\"");
            }
            c = meanings[escape - escapes];
        }
        bytes[length++] = c;
    }
    *text = (Str){bytes, length};
    return STATUS_OK;
}

Status parse_string(Parser *parser, Str *text) {
    if (parser->token.kind != TOKEN_STRING) {
        return UNEXPECTED(parser, "a string");
    }
    if (parser->is_sql) {
        return parser_take_quoted(parser, text);
    }
    Str quoted = parser->token.text;
    if (str_starts_with(quoted, STR("\"\"\""))) {
        TRY(arena_copy_str(parser->arena, str_slice(quoted, 3, quoted.length - 3), text));
    } else {
        TRY(unescape(parser, str_slice(quoted, 1, quoted.length - 1), text));
    }
    parser_advance(parser);
    return STATUS_OK;
}

// Counts from 1; 0 if no parameter has that name.
static uint64_t parameter_position(Parser *parser, Str name) {
    uint64_t position = 0;
    if (name.length == 0) {
        return ++parser->anonymous_parameters;
    }
    if (parse_uint64(name, &position)) {
        return position;
    }
    for (size_t i = 0; i < parser->parameter_count; i++) {
        if (str_equal(parser->parameters[i].name, name)) {
            return i + 1;
        }
    }
    return 0;
}

static Str parameter_name(Token token) {
    return str_slice(token.text, token.kind == TOKEN_NAME_PARAMETER ? 2 : 1, token.text.length);
}

ParameterRole parser_parameter_role(const Parser *parser) {
    Parser ahead = *parser;
    uint64_t position = parser->token.kind == TOKEN_VALUE_PARAMETER
                            ? parameter_position(&ahead, parameter_name(parser->token))
                            : 0;
    return position >= 1 && position <= parser->parameter_count
               ? parser->parameters[position - 1].role
               : PARAMETER_VALUE;
}

static Status parse_parameter(Parser *parser, const Vector **value) {
    Token token = parser->token;
    Str name = parameter_name(token);
    uint64_t position = parameter_position(parser, name);
    if (position >= 1 && position <= parser->parameter_count) {
        *value = parser->parameters[position - 1].value;
        parser_advance(parser);
        return STATUS_OK;
    }
    Suggestion suggestion = {.typed = name};
    for (size_t i = 0; name.length && i < parser->parameter_count; i++) {
        suggestion_offer(&suggestion, parser->parameters[i].name);
    }
    return suggestion_add(&suggestion,
                          FAIL_AT(parser->error, token.place,
                                  "no value is given for parameter [%.*s]", STR_ARGS(token.text)),
                          parser->error);
}

Status parse_text_parameter(Parser *parser, Str *text) {
    Token token = parser->token;
    const Vector *value;
    TRY(parse_parameter(parser, &value));
    Cell cell = vector_cell(value, 0);
    if (!type_in(value->type, TYPES_STRING) || cell.count != 1) {
        return FAIL_AT(parser->error, token.place,
                       "parameter [%.*s] stands for a name, so it must be one string",
                       STR_ARGS(token.text));
    }
    *text = cell_value(cell, 0).str;
    return STATUS_OK;
}

// An integer takes the narrowest type that holds it.
static bool read_number(Str text, bool is_integer, Scalar *number) {
    Value value;
    if (is_integer && parse_int64(text, &value.int64)) {
        *number = value.int64 == (int32_t)value.int64
                      ? (Scalar){TYPE_INTEGER, {.int32 = (int32_t)value.int64}}
                      : (Scalar){TYPE_LONG, value};
    } else if (is_integer && parse_uint64(text, &value.uint64)) {
        *number = (Scalar){TYPE_UNSIGNED_LONG, value};
    } else if (parse_double(text, &value.real) && isfinite(value.real)) {
        *number = (Scalar){TYPE_DOUBLE, value};
    } else {
        return false;
    }
    return true;
}

// Whether the word after an integer is its unit, rather than what follows the expression.
static bool at_unit(const Parser *parser) {
    static const char *const followers[] = {"and", "or",    "not", "in",   "is",    "like", "rlike",
                                            "by",  "where", "asc", "desc", "nulls", "with"};
    for (size_t i = 0; i < COUNT_OF(followers); i++) {
        if (parser_at(parser, followers[i])) {
            return false;
        }
    }
    return parser->token.kind == TOKEN_WORD && !parser->is_sql;
}

static Status parse_unit(Parser *parser, Span start, Str digits, Scalar *span) {
    Token unit = parser->token;
    int64_t count;
    if (!parse_int64(digits, &count)) {
        return FAIL_AT(parser->error, parser_span_from(parser, start), "this number is too large");
    }
    if (!time_span_of(count, unit.text, &span->type, &span->value)) {
        return FAIL_AT(parser->error, unit.place,
                       "[%.*s] is not a unit of time; those are millisecond, second, minute, hour, "
                       "day, week, month, quarter and year",
                       STR_ARGS(unit.text));
    }
    parser_advance(parser);
    return STATUS_OK;
}

static Status parse_number(Parser *parser, Scalar *number) {
    Span start = parser->token.place;
    bool negative = parser_accept(parser, "-");
    parser_accept(parser, "+");
    Token token = parser->token;
    parser_advance(parser);
    const char *text;
    TRY_ALLOC(text =
                  arena_printf(parser->arena, "%s%.*s", negative ? "-" : "", STR_ARGS(token.text)));
    if (token.kind == TOKEN_INTEGER && at_unit(parser)) {
        return parse_unit(parser, start, str_from(text), number);
    }
    if (!read_number(str_from(text), token.kind == TOKEN_INTEGER, number)) {
        return FAIL_AT(parser->error, token.place, "this number is too large");
    }
    return STATUS_OK;
}

static Status parse_scalar(Parser *parser, Scalar *scalar) {
    if (parser->token.kind == TOKEN_STRING) {
        scalar->type = TYPE_KEYWORD;
        return parse_string(parser, &scalar->value.str);
    }
    if (parser_at(parser, "true") || parser_at(parser, "false")) {
        *scalar = (Scalar){TYPE_BOOLEAN, {.boolean = parser_at(parser, "true")}};
        parser_advance(parser);
        return STATUS_OK;
    }
    return at_number(parser) ? parse_number(parser, scalar)
                             : UNEXPECTED(parser, "a number, a string, true or false");
}

static double number_as_double(Scalar number) {
    switch (number.type) {
    case TYPE_INTEGER:
        return number.value.int32;
    case TYPE_LONG:
        return (double)number.value.int64;
    case TYPE_UNSIGNED_LONG:
        return (double)number.value.uint64;
    default:
        return number.value.real;
    }
}

static bool widen(Scalar item, Type type, Value *value) {
    *value = type == TYPE_DOUBLE ? (Value){.real = number_as_double(item)} : item.value;
    return type == TYPE_DOUBLE || type == item.type ||
           value_convert_exactly(item.type, item.value, type, value);
}

// A multivalue. Numbers widen to one type, in the order that Type declares them.
static Status parse_list(Parser *parser, const Vector **list) {
    Span start = parser->token.place;
    LIST(Scalar) items = {0};
    Type type = TYPE_NULL;
    parser_advance(parser);
    do {
        Span place = parser->token.place;
        Scalar item;
        TRY(parse_scalar(parser, &item));
        bool fits = items.count == 0 || item.type == type ||
                    (type_in(item.type, TYPES_NUMERIC) && type_in(type, TYPES_NUMERIC));
        if (!fits || type_in(item.type, TYPES_SPAN)) {
            return FAIL_AT(parser->error, parser_span_from(parser, place),
                           "a list holds only numbers, only strings or only booleans");
        }
        type = MAX(type, item.type);
        TRY(LIST_PUSH(parser->arena, &items, item));
    } while (parser_accept(parser, ","));
    TRY(parser_expect(parser, "]"));

    VectorBuilder builder;
    TRY(builder_start(&builder, type, 1, parser->arena));
    for (size_t i = 0; i < items.count; i++) {
        Value value;
        if (!widen(items.items[i], type, &value)) {
            return FAIL_AT(parser->error, parser_span_from(parser, start),
                           "a list of unsigned_long cannot hold a negative number");
        }
        TRY(builder_add(&builder, value));
    }
    builder_end_row(&builder);
    TRY_ALLOC(*list = builder_finish(&builder));
    TRY_ALLOC(*list = vector_repeat(*list, 1, parser->arena));
    return STATUS_OK;
}

static Status parse_constant(Parser *parser, const Vector **constant) {
    if (parser->token.kind == TOKEN_VALUE_PARAMETER) {
        return parse_parameter(parser, constant);
    }
    if (parser_at(parser, "[")) {
        return parse_list(parser, constant);
    }
    Scalar scalar = {.type = TYPE_NULL};
    if (!parser_accept(parser, "null")) {
        TRY(parse_scalar(parser, &scalar));
    }
    const Value *value = scalar.type == TYPE_NULL ? NULL : &scalar.value;
    TRY_ALLOC(*constant = vector_constant(scalar.type, value, 1, parser->arena));
    return STATUS_OK;
}

bool syntax_is_text(const Syntax *syntax, Str *text) {
    bool is_text = syntax->kind == SYNTAX_LITERAL && type_in(syntax->literal->type, TYPES_STRING) &&
                   vector_cell(syntax->literal, 0).count == 1;
    if (is_text) {
        *text = cell_value(vector_cell(syntax->literal, 0), 0).str;
    }
    return is_text;
}

// Where a named one stands among the uses, or should. Counts from 1.
static uint64_t position_among(const ParameterUses *uses, Str name) {
    size_t index = 0;
    while (index < uses->count && !str_equal(uses->items[index]->name, name)) {
        index++;
    }
    return index + 1;
}

static Status accept_unbound(Parser *parser, Syntax *literal) {
    enum { MAX_UNBOUND = 10000 };
    Parser ahead = *parser;
    Str name =
        parser->token.kind == TOKEN_VALUE_PARAMETER ? parameter_name(parser->token) : STR("0");
    bool is_named = name.length && !is_digit(*name.data);
    uint64_t position = parameter_position(&ahead, name);
    if (position ? position <= parser->parameter_count : !is_named) {
        return STATUS_OK;
    }
    ParameterUses *uses = parser->uses;
    position = is_named ? position_among(uses, name) : position;
    if (position > MAX_UNBOUND) {
        return FAIL_AT(parser->error, parser->token.place,
                       "a prepared query has at most %d parameters", MAX_UNBOUND);
    }
    while (uses->count < position) {
        TRY_ALLOC(literal->use = ARENA_NEW(parser->arena, ParameterUse));
        literal->use->name = is_named ? name : STR_EMPTY;
        TRY(LIST_PUSH(parser->arena, uses, literal->use));
    }
    literal->use = uses->items[position - 1];
    *parser = ahead;
    parser_advance(parser);
    TRY_ALLOC(literal->literal = vector_constant(TYPE_NULL, NULL, 1, parser->arena));
    return STATUS_OK;
}

Status parse_literal(Parser *parser, const Syntax **literal) {
    Span start = parser->token.place;
    Syntax *syntax;
    TRY_ALLOC(syntax = ARENA_NEW(parser->arena, Syntax));
    TRY(parser->uses ? accept_unbound(parser, syntax) : STATUS_OK);
    TRY(syntax->use ? STATUS_OK : parse_constant(parser, &syntax->literal));
    syntax->kind = SYNTAX_LITERAL;
    syntax->size = 1;
    syntax->place = parser_span_from(parser, start);
    *literal = syntax;
    return STATUS_OK;
}

static Status format_option(const Vector *constant, Buffer *text) {
    Cell cell = vector_cell(constant, 0);
    for (uint32_t i = 0; i < cell.count; i++) {
        TRY(buffer_append(text, ",", i > 0));
        TRY(value_format(constant->type, cell_value(cell, i), text));
    }
    return STATUS_OK;
}

Status parse_option_value(Parser *parser, const char *key, Options *options) {
    Span start = parser->token.place;
    const Vector *constant;
    TRY(parse_constant(parser, &constant));
    if (vector_cell(constant, 0).count == 0) {
        return FAIL_AT(parser->error, start, "option [%s] cannot be null", key);
    }
    Buffer text = {.budget = parser->arena->budget};
    Status status = format_option(constant, &text);
    const char *value = status ? NULL : arena_c_string(parser->arena, buffer_str(&text));
    buffer_free(&text);
    TRY_ALLOC(value);
    return LIST_PUSH(parser->arena, options, (Option){key, value});
}

// The keys of a nested map follow those around it, after a dot.
static Status parse_entries(Parser *parser, const char *outer_key, Options *options) {
    enum { MAX_KEY_BYTES = 1024 };
    TRY(parser_expect(parser, "{"));
    if (parser_accept(parser, "}")) {
        return STATUS_OK;
    }
    TRY(parser_descend(parser));
    do {
        Span place = parser->token.place;
        Str name;
        TRY(parse_string(parser, &name));
        TRY(parser_expect(parser, ":"));
        if (name.length == 0 || strlen(outer_key) + name.length > MAX_KEY_BYTES) {
            return FAIL_AT(parser->error, place, "an option's name takes from 1 to %d bytes",
                           MAX_KEY_BYTES);
        }
        const char *key;
        TRY_ALLOC(key = arena_printf(parser->arena, "%s%s%.*s", outer_key, *outer_key ? "." : "",
                                     STR_ARGS(name)));
        TRY(parser_at(parser, "{") ? parse_entries(parser, key, options)
                                   : parse_option_value(parser, key, options));
    } while (parser_accept(parser, ","));
    parser->nesting--;
    return parser_expect(parser, "}");
}

Status parse_map(Parser *parser, Options *options) {
    return parse_entries(parser, "", options);
}
