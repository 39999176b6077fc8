// SQL's functions, as the ES|QL that means the same. One that is not listed is ES|QL's own.
#include "data/time_span.h"
#include "lang/sql/sql.h"

typedef struct {
    const char *names; // with spaces between
    size_t arguments;
    const char *meaning;
} Translation;

// ES|QL's variance is that of a population, and SQL's that of a sample.
#define SAMPLE_VARIANCE "CASE(COUNT(a) > 1, VARIANCE(a) * COUNT(a) / (COUNT(a) - 1))"

// SQL replaces the first match unless a flag says `g`, and writes \1 for ES|QL's $1.
#define UP_TO_FIRST_MATCH "\"\"\"\\A(?s:.*?)\\K\"\"\""
#define REPLACEMENT                                      \
    "REPLACE(REPLACE(c, \"[$]\", \"\"\"\\\\\\$\"\"\"), " \
    "\"\"\"\\\\\\\\(*SKIP)(*FAIL)|\\\\([0-9])\"\"\", \"\"\"\\$$1\"\"\")"

static const Translation translations[] = {
    {"any_value bool_and every", 1, "MIN(a)"},
    {"bool_or", 1, "MAX(a)"},
    {"ceiling", 1, "CEIL(a)"},
    {"char_length character_length", 1, "LENGTH(a)"},
    {"date", 1, "DATE_TRUNC(1 day, TO_DATETIME(a))"},
    {"degrees", 1, "TO_DEGREES(a)"},
    {"if iif", 3, "CASE(a, b, c)"},
    {"ifnull nvl", 2, "COALESCE(a, b)"},
    {"instr strpos", 2, "LOCATE(a, b)"},
    {"lcase lower", 1, "TO_LOWER(a)"},
    {"left", 2, "LEFT(a, CASE(b < 0, LENGTH(a) + b, b))"},
    {"ln", 1, "LOG(a)"},
    {"locate", 2, "LOCATE(b, a)"},
    {"locate", 3, "LOCATE(b, a, c)"},
    {"log", 1, "LOG10(a)"},
    {"mod", 2, "a % b"},
    {"nullif", 2, "CASE(a == b, null, a)"},
    {"octet_length", 1, "BYTE_LENGTH(a)"},
    {"power", 2, "POW(a, b)"},
    {"radians", 1, "TO_RADIANS(a)"},
    {"regexp_replace", 3,
     "REPLACE(a, CONCAT(" UP_TO_FIRST_MATCH ", \"(?:\", b, \")\"), " REPLACEMENT ")"},
    {"regexp_replace", 4,
     "REPLACE(a, CONCAT(\"(?\", REPLACE(d, \"g\", \"\"), \")\", CASE(d LIKE \"*g*\", "
     "\"\", " UP_TO_FIRST_MATCH "), \"(?:\", b, \")\"), " REPLACEMENT ")"},
    {"replace", 3,
     "REPLACE(a, CASE(b == \"\", \"(?!)\", " ESCAPED_B "), "
     "REPLACE(c, \"[$\\\\\\\\]\", \"\\\\\\\\$0\"))"},
    {"right", 2, "RIGHT(a, CASE(b < 0, LENGTH(a) + b, b))"},
    {"split_part", 3,
     "COALESCE(MV_FIRST(MV_SLICE(SPLIT(a, b), CASE(c > 0, c - 1, c < 0, c))), "
     "LEFT(a, 0))"},
    {"sign", 1, "SIGNUM(a)"},
    {"stddev stddev_samp", 1, "SQRT(" SAMPLE_VARIANCE ")"},
    {"stddev_pop", 1, "STD_DEV(a)"},
    {"substr", 2, "SUBSTRING(a, b)"},
    {"substr substring", 3, "SUBSTRING(a, b, CASE(b == 0 AND c > 0, c - 1, c))"},
    {"trunc", 1, "CASE(a < 0, CEIL(a), FLOOR(a))"},
    {"ucase upper", 1, "TO_UPPER(a)"},
    {"var_pop", 1, "VARIANCE(a)"},
    {"var_samp variance", 1, SAMPLE_VARIANCE},
};

static const Translation date_parts[] = {
    {"year", 1, "DATE_EXTRACT(\"year\", a)"},
    {"quarter", 1, "(DATE_EXTRACT(\"month_of_year\", a) + 2) / 3"},
    {"month", 1, "DATE_EXTRACT(\"month_of_year\", a)"},
    {"day dayofmonth", 1, "DATE_EXTRACT(\"day_of_month\", a)"},
    {"doy dayofyear", 1, "DATE_EXTRACT(\"day_of_year\", a)"},
    {"dow", 1, "DATE_EXTRACT(\"day_of_week\", a) % 7"},
    {"isodow", 1, "DATE_EXTRACT(\"day_of_week\", a)"},
    // A week belongs to the year of its Thursday.
    {"week", 1, "(DATE_EXTRACT(\"day_of_year\", DATE_TRUNC(1 week, a) + 3 days) + 6) / 7"},
    {"epoch", 1, "TO_LONG(TO_DATETIME(a)) / 1000.0"},
    {"hour", 1, "DATE_EXTRACT(\"hour_of_day\", a)"},
    {"minute", 1, "DATE_EXTRACT(\"minute_of_hour\", a)"},
    {"second", 1, "DATE_EXTRACT(\"second_of_minute\", a)"},
};

static const Translation distinct_aggregates[] = {
    {"avg", 1, "MV_AVG(VALUES(a))"},
    {"count", 1, "COUNT_DISTINCT(a)"},
    {"max", 1, "MAX(a)"},
    {"min", 1, "MIN(a)"},
    {"sum", 1, "MV_SUM(VALUES(a + 0::long))"},
};

static const char *find_meaning(const Translation *table, size_t count, Str name,
                                size_t arguments) {
    for (size_t i = 0; i < count; i++) {
        if (table[i].arguments == arguments && str_is_among(name, table[i].names)) {
            return table[i].meaning;
        }
    }
    return NULL;
}

const char *sql_date_part(Str name) {
    return find_meaning(date_parts, COUNT_OF(date_parts), name, 1);
}

// ---- Expanding

static Status fill_in(Parser *parser, const Syntax *pattern, const Syntax *call,
                      const Syntax **result) {
    if (pattern->kind == SYNTAX_NAME) {
        *result = call->args.items[*pattern->name.data - 'a'];
        return STATUS_OK;
    }
    Syntax node = *pattern;
    node.place = call->place;
    node.args = (SyntaxList){0};
    for (size_t i = 0; i < pattern->args.count; i++) {
        const Syntax *argument;
        TRY(fill_in(parser, pattern->args.items[i], call, &argument));
        TRY(LIST_PUSH(parser->arena, &node.args, argument));
    }
    return parser_finish(parser, node, result);
}

Status sql_expand(Parser *parser, const char *meaning, const Syntax *call, const Syntax **result) {
    Str text = str_from(meaning);
    Parser inner = {.query = text,
                    .token = lexer_token(text, 0),
                    .arena = parser->arena,
                    .error = parser->error};
    const Syntax *pattern;
    TRY(parse_expression(&inner, &pattern));
    return fill_in(parser, pattern, call, result);
}

// ---- Calls

// An aggregate passes over nulls, so its filter goes into its argument.
static Status accept_filter(Parser *parser, Syntax *call) {
    Parser ahead = *parser;
    if (!call->args.count || !parser_accept(&ahead, "filter") || !parser_accept(&ahead, "(")) {
        return STATUS_OK;
    }
    *parser = ahead;
    const Syntax **value = &call->args.items[0];
    Syntax choice = {.place = call->place};
    TRY(parser_expect(parser, "WHERE"));
    TRY(parser_add_operand(parser, &choice, parse_expression));
    TRY(parser_expect(parser, ")"));
    TRY(LIST_PUSH(parser->arena, &choice.args, *value));
    return sql_expand(parser, (*value)->kind == SYNTAX_STAR ? "CASE(a, true)" : "CASE(a, b)",
                      &choice, value);
}

// DATE_TRUNC('day', x) takes a unit where ES|QL takes a span.
static Status unit_to_span(Parser *parser, const Syntax **unit) {
    Str text;
    Type type;
    Value span;
    if (!syntax_is_text(*unit, &text) || !time_span_of(1, text, &type, &span)) {
        return STATUS_OK;
    }
    Syntax literal = **unit;
    TRY_ALLOC(literal.literal = vector_constant(type, &span, 1, parser->arena));
    return parser_finish(parser, literal, unit);
}

// In SQL, CONCAT, GREATEST and LEAST pass over nulls.
static Status replace_nulls(Parser *parser, Syntax *call) {
    bool joins = str_is(call->name, "concat");
    if (!joins && !str_is(call->name, "greatest") && !str_is(call->name, "least")) {
        return STATUS_OK;
    }
    const Syntax *pair[2];
    Syntax present = syntax_call("coalesce", call->place);
    TRY(LIST_APPEND(parser->arena, &present.args, &call->args));
    TRY(parser_finish(parser, present, &pair[1]));
    for (size_t i = 0; i < call->args.count; i++) {
        pair[0] = call->args.items[i];
        TRY(sql_expand(parser, joins ? "COALESCE(TO_STRING(a), \"\")" : "COALESCE(a, b)",
                       &(Syntax){.place = pair[0]->place, .args = {pair, 2, 2}},
                       &call->args.items[i]));
    }
    return STATUS_OK;
}

// DATE_PART('year', x) is YEAR(x).
static void part_to_function(Syntax *call) {
    Str part;
    if (syntax_is_text(call->args.items[0], &part) && sql_date_part(part)) {
        call->name = part;
        call->args = (SyntaxList){call->args.items + 1, 1, 1};
    }
}

Status sql_parse_call(Parser *parser, Syntax call, const Syntax **result) {
    bool is_distinct = parser_accept(parser, "distinct");
    TRY(parse_arguments(parser, &call));
    TRY(accept_filter(parser, &call));
    if (parser_at(parser, "over")) {
        return FAIL_AT(parser->error, parser->token.place,
                       "window functions are not supported; ES|QL has INLINE STATS");
    }
    TRY(replace_nulls(parser, &call));
    if (call.args.count == 2 && str_is(call.name, "date_part")) {
        part_to_function(&call);
    }
    size_t count = call.args.count;
    if (count == 2 && str_is(call.name, "date_trunc")) {
        TRY(unit_to_span(parser, &call.args.items[0]));
    }
    const char *meaning =
        is_distinct
            ? find_meaning(distinct_aggregates, COUNT_OF(distinct_aggregates), call.name, count)
            : find_meaning(translations, COUNT_OF(translations), call.name, count);
    if (is_distinct && !meaning) {
        return FAIL_AT(parser->error, call.place,
                       "DISTINCT goes with one argument of COUNT, SUM, AVG, MIN or MAX");
    }
    meaning = !meaning && count == 1 ? sql_date_part(call.name) : meaning;
    return meaning ? sql_expand(parser, meaning, &call, result)
                   : parser_finish(parser, call, result);
}
