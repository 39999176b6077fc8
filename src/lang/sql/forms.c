// The expressions that SQL spells with keywords.
#include "base/number.h"
#include "data/time_span.h"
#include "lang/sql/sql.h"

// ---- Types and literals

// What may follow a type's name. `*scale` is the count of decimals in (10, 2) or (10); else NULL.
static Status parse_type_details(Parser *parser, const Syntax **scale) {
    *scale = NULL;
    if (!parser_accept(parser, "precision")) {
        parser_accept(parser, "varying");
    }
    if (parser_accept(parser, "(")) {
        TRY(parse_literal(parser, scale));
        TRY(parser_accept(parser, ",") ? parse_literal(parser, scale)
                                       : sql_expand(parser, "0", *scale, scale));
        TRY(parser_expect(parser, ")"));
    }
    if (parser_accept(parser, "with") || parser_accept(parser, "without")) {
        TRY(parser_expect(parser, "TIME"));
        return parser_expect(parser, "ZONE");
    }
    return STATUS_OK;
}

static Status parse_sql_type(Parser *parser, Type *type) {
    static const struct {
        const char *name;
        Type type;
    } types[] = {
        {"tinyint", TYPE_INTEGER}, {"smallint", TYPE_INTEGER}, {"bigint", TYPE_LONG},
        {"real", TYPE_DOUBLE},     {"decimal", TYPE_DOUBLE},   {"numeric", TYPE_DOUBLE},
        {"char", TYPE_KEYWORD},    {"varchar", TYPE_KEYWORD},  {"text", TYPE_KEYWORD},
        {"timestamp", TYPE_DATE},  {"timestamptz", TYPE_DATE}, {"character", TYPE_KEYWORD},
        {"int2", TYPE_INTEGER},    {"int4", TYPE_INTEGER},     {"int8", TYPE_LONG},
        {"float4", TYPE_DOUBLE},   {"float8", TYPE_DOUBLE},
    };
    size_t i = 0;
    while (i < COUNT_OF(types) && !parser_accept(parser, types[i].name)) {
        i++;
    }
    if (i == COUNT_OF(types)) {
        return parse_type(parser, type);
    }
    *type = types[i].type;
    return STATUS_OK;
}

// SQL's DATE has no time of day, and its DECIMAL no more digits than it says.
Status sql_parse_cast(Parser *parser, Span start, const Syntax **expression) {
    Syntax cast = {.kind = SYNTAX_CAST, .table_name = parser->table_name, .place = start};
    bool is_day = parser_at(parser, "date");
    bool is_decimal = parser_at(parser, "decimal") || parser_at(parser, "numeric");
    const Syntax *args[2];
    TRY(LIST_PUSH(parser->arena, &cast.args, *expression));
    TRY(parse_sql_type(parser, &cast.type));
    TRY(parse_type_details(parser, &args[1]));
    TRY(parser_finish(parser, cast, &args[0]));
    cast.args = (SyntaxList){args, 2, 2};
    const char *meaning = is_day                  ? "DATE_TRUNC(1 day, a)"
                          : is_decimal && args[1] ? "ROUND(a, b)"
                                                  : "a";
    return sql_expand(parser, meaning, &cast, expression);
}

static Status parse_cast(Parser *parser, Span start, const Syntax **form) {
    TRY(parse_expression(parser, form));
    TRY(parser_expect(parser, "AS"));
    TRY(sql_parse_cast(parser, start, form));
    return parser_expect(parser, ")");
}

static Status make_literal(Parser *parser, Span start, Type type, Value value,
                           const Syntax **literal) {
    Syntax node = {.kind = SYNTAX_LITERAL, .place = start};
    TRY_ALLOC(node.literal = vector_constant(type, &value, 1, parser->arena));
    return parser_finish(parser, node, literal);
}

static Status parse_date(Parser *parser, Span start, const Syntax **form) {
    Syntax cast = {
        .kind = SYNTAX_CAST, .table_name = parser->table_name, .place = start, .type = TYPE_DATE};
    TRY(parser_add_operand(parser, &cast, parse_literal));
    return parser_finish(parser, cast, form);
}

// INTERVAL '3 days', INTERVAL '3' DAY or INTERVAL 3 DAY.
static Status parse_interval(Parser *parser, Span start, const Syntax **form) {
    Str text = parser->token.text;
    if (parser->token.kind == TOKEN_STRING) {
        TRY(parse_string(parser, &text));
    } else {
        parser_advance(parser);
    }
    int64_t count;
    Type type;
    Value span;
    bool has_own_unit = !parse_int64(text, &count);
    if (has_own_unit ? !time_span_parse(text, &type, &span)
                     : !time_span_of(count, parser->token.text, &type, &span)) {
        return FAIL_AT(parser->error, parser_span_from(parser, start),
                       "an interval is a whole number and a unit, such as INTERVAL '3' DAY");
    }
    if (!has_own_unit) {
        parser_advance(parser);
    }
    return make_literal(parser, start, type, span, form);
}

// ---- CASE, EXTRACT, POSITION and TRIM

static Status parse_case(Parser *parser, Span start, const Syntax **form) {
    Syntax call = syntax_call("case", start);
    const Syntax *subject = NULL;
    TRY(parser_at(parser, "when") ? STATUS_OK : parse_expression(parser, &subject));
    TRY(parser_expect(parser, "WHEN"));
    do {
        const Syntax *condition = subject;
        TRY(subject ? parser_apply(parser, "==", parser->token.place, parse_expression, &condition)
                    : parse_expression(parser, &condition));
        TRY(LIST_PUSH(parser->arena, &call.args, condition));
        TRY(parser_expect(parser, "THEN"));
        TRY(parser_add_operand(parser, &call, parse_expression));
    } while (parser_accept(parser, "when"));
    if (parser_accept(parser, "else")) {
        TRY(parser_add_operand(parser, &call, parse_expression));
    }
    TRY(parser_expect(parser, "END"));
    return parser_finish(parser, call, form);
}

static Status parse_extract(Parser *parser, Span start, const Syntax **form) {
    const char *meaning = sql_date_part(parser->token.text);
    if (!meaning) {
        return UNEXPECTED(parser, "a part of a date, such as YEAR, WEEK, DOW, HOUR or EPOCH");
    }
    Syntax call = {.place = start};
    parser_advance(parser);
    TRY(parser_expect(parser, "FROM"));
    TRY(parser_add_operand(parser, &call, parse_expression));
    TRY(parser_expect(parser, ")"));
    return sql_expand(parser, meaning, &call, form);
}

static Status parse_position(Parser *parser, Span start, const Syntax **form) {
    Syntax call = {.place = start};
    TRY(parser_add_operand(parser, &call, parse_joined_text));
    TRY(parser_expect(parser, "IN"));
    TRY(parser_add_operand(parser, &call, parse_expression));
    TRY(parser_expect(parser, ")"));
    return sql_expand(parser, "LOCATE(b, a)", &call, form);
}

#define AT_START "\"\\\\A[\", " ESCAPED_B ", \"]+\""
#define AT_END "\"[\", " ESCAPED_B ", \"]++(*SKIP)\\\\z\""

// TRIM([BOTH | LEADING | TRAILING] [characters] FROM text), or TRIM(text [, characters]).
static Status parse_trim(Parser *parser, Span start, const Syntax **form) {
    static const struct {
        const char *word, *spaces, *characters;
    } ends[] = {
        {"leading", "LTRIM(a)", "REPLACE(a, CONCAT(" AT_START "), \"\")"},
        {"trailing", "RTRIM(a)", "REPLACE(a, CONCAT(" AT_END "), \"\")"},
        {"both", "TRIM(a)", "REPLACE(a, CONCAT(" AT_START ", \"|\", " AT_END "), \"\")"},
    };
    size_t i = 0;
    while (!parser_accept(parser, ends[i].word) && i + 1 < COUNT_OF(ends)) {
        i++;
    }
    const Syntax *args[2] = {0};
    TRY(parser_at(parser, "from") ? STATUS_OK : parse_expression(parser, &args[0]));
    if (parser_accept(parser, "from")) {
        args[1] = args[0];
        TRY(parse_expression(parser, &args[0]));
    } else if (parser_accept(parser, ",")) {
        TRY(parse_expression(parser, &args[1]));
    }
    TRY(parser_expect(parser, ")"));
    return sql_expand(parser, args[1] ? ends[i].characters : ends[i].spaces,
                      &(Syntax){.place = start, .args = {args, 2, 2}}, form);
}

Status sql_parse_form(Parser *parser, const Syntax **form) {
    Span start = parser->token.place;
    Parser before = *parser;
    *form = NULL;
    parser_advance(parser);
    bool has_text = parser->token.kind == TOKEN_STRING;
    if (parser_at(&before, "case")) {
        return parse_case(parser, start, form);
    }
    if (parser_at(&before, "interval") && (has_text || parser->token.kind == TOKEN_INTEGER)) {
        return parse_interval(parser, start, form);
    }
    if (has_text && (parser_at(&before, "date") || parser_at(&before, "timestamp"))) {
        return parse_date(parser, start, form);
    }
    if (parser_at(&before, "current_timestamp") || parser_at(&before, "current_date")) {
        return sql_expand(parser,
                          parser_at(&before, "current_date") ? "DATE_TRUNC(1 day, NOW())" : "NOW()",
                          &(Syntax){.place = start}, form);
    }
    if (parser_accept(parser, "(")) {
        TRY(parser_at(&before, "cast") || parser_at(&before, "try_cast")
                ? parse_cast(parser, start, form)
            : parser_at(&before, "trim")     ? parse_trim(parser, start, form)
            : parser_at(&before, "extract")  ? parse_extract(parser, start, form)
            : parser_at(&before, "position") ? parse_position(parser, start, form)
                                             : STATUS_OK);
    }
    if (!*form) {
        *parser = before;
    }
    return sql_at_reserved(&before) ? UNEXPECTED(parser, "an expression") : STATUS_OK;
}

// ---- Tests

// From % and _ to * and ?.
static Status translate_pattern(Parser *parser, Str pattern, Str escape, Str *translated) {
    char *start, *end;
    TRY_ALLOC(start = end = arena_bytes(parser->arena, pattern.length * 2));
    for (size_t i = 0; i < pattern.length; i++) {
        bool is_escaped =
            escape.length && pattern.data[i] == *escape.data && i + 1 < pattern.length;
        char c = pattern.data[i += is_escaped];
        if (c == '*' || c == '?' || c == '\\') {
            *end++ = '\\';
        }
        *end++ = (char)(is_escaped ? c : c == '%' ? '*' : c == '_' ? '?' : c);
    }
    *translated = (Str){start, (size_t)(end - start)};
    return STATUS_OK;
}

static Status parse_pattern(Parser *parser, const Syntax **pattern) {
    TRY(parse_joined_text(parser, pattern));
    if ((*pattern)->kind != SYNTAX_LITERAL && !parser_at(parser, "escape")) {
        return sql_expand(parser,
                          "REPLACE(REPLACE(REPLACE(a, \"[*?\\\\\\\\]\", \"\\\\\\\\$0\"), "
                          "\"%\", \"*\"), \"_\", \"?\")",
                          &(Syntax){.place = (*pattern)->place, .args = {pattern, 1, 1}}, pattern);
    }
    Str escape = STR_EMPTY;
    TRY(parser_accept(parser, "escape") ? parse_string(parser, &escape) : STATUS_OK);
    if (escape.length > 1) {
        return FAIL_AT(parser->error, (*pattern)->place, "ESCAPE takes one ASCII character");
    }
    Value value = {.str = STR_EMPTY};
    if (syntax_is_text(*pattern, &value.str)) {
        TRY(translate_pattern(parser, value.str, escape, &value.str));
    } else if ((*pattern)->use) {
        (*pattern)->use->type = TYPE_KEYWORD;
    } else {
        return FAIL_AT(parser->error, (*pattern)->place, "a pattern must be one string");
    }
    return make_literal(parser, (*pattern)->place, TYPE_KEYWORD, value, pattern);
}

static Status parse_is(Parser *parser, Syntax *test, const char **meaning) {
    *meaning = parser_accept(parser, "null")    ? "a IS NULL"
               : parser_accept(parser, "true")  ? "COALESCE(a, false)"
               : parser_accept(parser, "false") ? "COALESCE(NOT a, false)"
                                                : NULL;
    if (*meaning) {
        return STATUS_OK;
    }
    if (!parser_accept(parser, "distinct")) {
        return UNEXPECTED(parser, "NULL, TRUE, FALSE or DISTINCT FROM");
    }
    *meaning = "COALESCE(a != b, a IS NOT NULL OR b IS NOT NULL)";
    TRY(parser_expect(parser, "FROM"));
    return parser_add_operand(parser, test, parse_joined_text);
}

Status sql_parse_test(Parser *parser, Span start, const Syntax **expression, bool *found) {
    Parser before = *parser;
    Syntax test = {.place = start};
    const char *meaning = NULL;
    bool is = parser_accept(parser, "is");
    bool negated = parser_accept(parser, "not");
    *found = is || parser_at(parser, "between") || parser_at(parser, "like") ||
             parser_at(parser, "ilike");
    if (!*found) {
        *parser = before;
        return STATUS_OK;
    }
    TRY(LIST_PUSH(parser->arena, &test.args, *expression));
    if (is) {
        TRY(parse_is(parser, &test, &meaning));
    } else if (parser_accept(parser, "between")) {
        meaning = "a >= b AND a <= c";
        TRY(parser_add_operand(parser, &test, parse_joined_text));
        TRY(parser_expect(parser, "AND"));
        TRY(parser_add_operand(parser, &test, parse_joined_text));
    } else {
        meaning = parser_at(parser, "like") ? "a LIKE b" : "TO_LOWER(a) LIKE TO_LOWER(b)";
        parser_advance(parser);
        TRY(parser_add_operand(parser, &test, parse_pattern));
    }
    TRY(sql_expand(parser, meaning, &test, expression));
    return negated ? parser_apply(parser, "not", start, NULL, expression) : STATUS_OK;
}
