// Expressions, from the loosest operator to the tightest:
//
//     OR;  AND;  NOT;  IN, LIKE, RLIKE, IS NULL, :;  comparisons;  + -;  * / %;  sign;  ::
#include "lang/sql/sql.h"

enum { MAX_REPEATED_TERMS = 10000000 };

Status parser_finish(Parser *parser, Syntax node, const Syntax **result) {
    node.place = parser_span_from(parser, node.place);
    uint64_t size = 1;
    for (size_t i = 0; i < node.args.count; i++) {
        node.depth = MAX(node.depth, node.args.items[i]->depth + 1);
        size += node.args.items[i]->size;
    }
    node.size = (uint32_t)size;
    // Only SQL gets here, whose translations repeat their arguments.
    parser->repeated_terms += size > node.place.length ? size : 0;
    if (parser->repeated_terms > MAX_REPEATED_TERMS) {
        return FAIL_AT(parser->error, node.place, "this expression is too large once written out");
    }
    if (node.depth > MAX_NESTING) {
        return FAIL_AT(parser->error, node.place, "this expression is more than %d operations deep",
                       MAX_NESTING);
    }
    Syntax *copy;
    TRY_ALLOC(copy = ARENA_NEW(parser->arena, Syntax));
    *copy = node;
    *result = copy;
    return STATUS_OK;
}

Syntax syntax_call(const char *name, Span start) {
    return (Syntax){.kind = SYNTAX_CALL, .place = start, .name = str_from(name)};
}

Status parser_add_operand(Parser *parser, Syntax *call, ParseOperand parse_next) {
    const Syntax *operand;
    TRY(parse_next(parser, &operand));
    return LIST_PUSH(parser->arena, &call->args, operand);
}

Status parser_apply(Parser *parser, const char *name, Span start, ParseOperand parse_next,
                    const Syntax **expression) {
    Syntax call = syntax_call(name, start);
    TRY(LIST_PUSH(parser->arena, &call.args, *expression));
    if (parse_next) {
        TRY(parser_add_operand(parser, &call, parse_next));
    }
    return parser_finish(parser, call, expression);
}

static const char *accept_any(Parser *parser, const char *const *operators) {
    while (*operators && !parser_accept(parser, *operators)) {
        operators++;
    }
    return *operators;
}

static bool accept_next_argument(Parser *parser, const Syntax *call) {
    bool has_keywords = parser->is_sql && str_is(call->name, "substring");
    return parser_accept(parser, ",") ||
           (has_keywords && parser_accept(parser, call->args.count == 1 ? "from" : "for"));
}

Status parse_arguments(Parser *parser, Syntax *call) {
    if (parser_accept(parser, ")")) {
        return STATUS_OK;
    }
    do {
        if (parser_at(parser, "{")) {
            TRY(parse_map(parser, &call->options));
            break;
        }
        Syntax star = {.kind = SYNTAX_STAR, .place = parser->token.place};
        const Syntax *argument;
        TRY(parser_accept(parser, "*") ? parser_finish(parser, star, &argument)
                                       : parse_expression(parser, &argument));
        TRY(LIST_PUSH(parser->arena, &call->args, argument));
    } while (accept_next_argument(parser, call));
    return parser_accept(parser, ")") ? STATUS_OK : UNEXPECTED(parser, "[,] or [)]");
}

static Status parse_atom(Parser *parser, const Syntax **atom) {
    if (parser_at_literal(parser)) {
        return parse_literal(parser, atom);
    }
    if (parser_accept(parser, "(")) {
        TRY(parse_expression(parser, atom));
        return parser_expect(parser, ")");
    }
    *atom = NULL;
    TRY(parser->is_sql ? sql_parse_form(parser, atom) : STATUS_OK);
    if (*atom) {
        return STATUS_OK;
    }
    if (!parser_at_name(parser) || parser_at(parser, "and") || parser_at(parser, "or")) {
        return UNEXPECTED(parser, "an expression");
    }
    Syntax node = {
        .kind = SYNTAX_NAME, .place = parser->token.place, .table_name = parser->table_name};
    TRY(parse_name(parser, &node.name));
    if (parser_accept(parser, "(")) {
        node.kind = SYNTAX_CALL;
        if (parser->is_sql) {
            return sql_parse_call(parser, node, atom);
        }
        TRY(parse_arguments(parser, &node));
    }
    return parser_finish(parser, node, atom);
}

Status parse_type(Parser *parser, Type *type) {
    Span place = parser->token.place;
    Str name;
    TRY(parse_name(parser, &name));
    if (type_from_name(name, type)) {
        return STATUS_OK;
    }
    Suggestion suggestion = {.typed = name};
    for (Type known = TYPE_BOOLEAN; known < TYPE_COUNT; known++) {
        suggestion_offer(&suggestion, str_from(type_name(known)));
    }
    if (suggestion.best.data) {
        return FAIL_AT(parser->error, place, "unknown type [%.*s]; did you mean [%.*s]?",
                       STR_ARGS(name), STR_ARGS(suggestion.best));
    }
    return FAIL_AT(parser->error, place, "type [%.*s] is not supported", STR_ARGS(name));
}

static Status parse_cast(Parser *parser, Span start, const Syntax **expression) {
    Syntax cast = {.kind = SYNTAX_CAST, .place = start};
    TRY(LIST_PUSH(parser->arena, &cast.args, *expression));
    TRY(parse_type(parser, &cast.type));
    return parser_finish(parser, cast, expression);
}

Status parse_primary(Parser *parser, const Syntax **expression) {
    Span start = parser->token.place;
    TRY(parse_atom(parser, expression));
    while (parser_accept(parser, "::")) {
        TRY((parser->is_sql ? sql_parse_cast : parse_cast)(parser, start, expression));
    }
    return STATUS_OK;
}

static Status parse_signed(Parser *parser, const Syntax **expression) {
    Span start = parser->token.place;
    bool negated = parser_at(parser, "-");
    if (!(negated || parser_at(parser, "+")) || parser_at_literal(parser)) {
        return parse_primary(parser, expression);
    }
    parser_advance(parser);
    TRY(parser_descend(parser));
    TRY(parse_signed(parser, expression));
    parser->nesting--;
    return negated ? parser_apply(parser, "negate", start, NULL, expression) : STATUS_OK;
}

static Status parse_left_to_right(Parser *parser, const char *const *operators,
                                  ParseOperand parse_next, const Syntax **expression) {
    Span start = parser->token.place;
    TRY(parse_next(parser, expression));
    for (const char *name; (name = accept_any(parser, operators));) {
        TRY(parser_apply(parser, name, start, parse_next, expression));
    }
    return STATUS_OK;
}

static Status parse_product(Parser *parser, const Syntax **expression) {
    static const char *const operators[] = {"*", "/", "%", NULL};
    return parse_left_to_right(parser, operators, parse_signed, expression);
}

static Status parse_sum(Parser *parser, const Syntax **expression) {
    static const char *const operators[] = {"+", "-", NULL};
    return parse_left_to_right(parser, operators, parse_product, expression);
}

// SQL's `||`, which turns its operands into text.
Status parse_joined_text(Parser *parser, const Syntax **expression) {
    Span start = parser->token.place;
    TRY(parse_sum(parser, expression));
    while (parser_accept(parser, "||")) {
        TRY(parser_apply(parser, "concat", start, parse_sum, expression));
        TRY(sql_expand(parser, "CONCAT(TO_STRING(a), TO_STRING(b))", *expression, expression));
    }
    return STATUS_OK;
}

static Status parse_comparison(Parser *parser, const Syntax **expression) {
    static const char *const operators[] = {"==", "!=", "<", "<=", ">", ">=", "=~", NULL};
    Span start = parser->token.place;
    TRY(parse_joined_text(parser, expression));
    const char *name = parser->in_condition && parser_accept(parser, "=") ? "=="
                       : parser_accept(parser, "<>")                      ? "!="
                                                     : accept_any(parser, operators);
    return name ? parser_apply(parser, name, start, parse_joined_text, expression) : STATUS_OK;
}

// IN takes a list; LIKE and RLIKE take a list or one pattern.
static Status parse_candidates(Parser *parser, const char *name, Span start,
                               const Syntax **expression) {
    if (strcmp(name, "in") != 0 && !parser_at(parser, "(")) {
        return parser_apply(parser, name, start, parse_primary, expression);
    }
    Syntax call = syntax_call(name, start);
    TRY(LIST_PUSH(parser->arena, &call.args, *expression));
    TRY(parser_expect(parser, "("));
    Parser ahead = *parser;
    if ((parser_accept(&ahead, "from") || parser_accept(&ahead, "row") ||
         parser_accept(&ahead, "select")) &&
        (parser_at_name(&ahead) || ahead.token.kind == TOKEN_STRING)) {
        return FAIL_AT(parser->error, parser->token.place,
                       "a subquery in IN is not supported: use LOOKUP JOIN");
    }
    do {
        TRY(parser_add_operand(parser, &call, parse_comparison));
    } while (parser_accept(parser, ","));
    if (!parser_accept(parser, ")")) {
        return UNEXPECTED(parser, "[,] or [)]");
    }
    return parser_finish(parser, call, expression);
}

static Status parse_predicate(Parser *parser, const Syntax **expression) {
    static const char *const operators[] = {"in", "like", "rlike", NULL};
    Span start = parser->token.place;
    TRY(parse_comparison(parser, expression));
    bool is_sql_test = false;
    TRY(parser->is_sql ? sql_parse_test(parser, start, expression, &is_sql_test) : STATUS_OK);
    if (is_sql_test) {
        return STATUS_OK;
    }
    if (parser_accept(parser, ":")) {
        return parser_apply(parser, ":", start, parse_primary, expression);
    }
    if (parser_accept(parser, "is")) {
        const char *name = parser_accept(parser, "not") ? "is not null" : "is null";
        TRY(parser_expect(parser, "NULL"));
        return parser_apply(parser, name, start, NULL, expression);
    }
    bool negated = parser_accept(parser, "not");
    const char *name = accept_any(parser, operators);
    if (!name) {
        return negated ? UNEXPECTED(parser, "IN, LIKE or RLIKE") : STATUS_OK;
    }
    TRY(parse_candidates(parser, name, start, expression));
    return negated ? parser_apply(parser, "not", start, NULL, expression) : STATUS_OK;
}

static Status parse_negation(Parser *parser, const Syntax **expression) {
    Span start = parser->token.place;
    if (!parser_accept(parser, "not")) {
        return parse_predicate(parser, expression);
    }
    TRY(parser_descend(parser));
    TRY(parse_negation(parser, expression));
    parser->nesting--;
    return parser_apply(parser, "not", start, NULL, expression);
}

// A chain of any length is one call, and so one level deep.
static Status parse_chain(Parser *parser, const char *keyword, ParseOperand parse_next,
                          const Syntax **expression) {
    Syntax call = syntax_call(keyword, parser->token.place);
    TRY(parse_next(parser, expression));
    if (!parser_at(parser, keyword)) {
        return STATUS_OK;
    }
    TRY(LIST_PUSH(parser->arena, &call.args, *expression));
    while (parser_accept(parser, keyword)) {
        TRY(parser_add_operand(parser, &call, parse_next));
    }
    return parser_finish(parser, call, expression);
}

static Status parse_conjunction(Parser *parser, const Syntax **expression) {
    return parse_chain(parser, "and", parse_negation, expression);
}

Status parse_expression(Parser *parser, const Syntax **expression) {
    TRY(parser_descend(parser));
    TRY(parse_chain(parser, "or", parse_conjunction, expression));
    parser->nesting--;
    return STATUS_OK;
}

Status parse_condition(Parser *parser, const Syntax **condition) {
    parser->in_condition = true;
    TRY(parse_expression(parser, condition));
    parser->in_condition = false;
    return STATUS_OK;
}
