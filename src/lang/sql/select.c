// The clauses of a SELECT. A subquery in FROM is simply the commands that come first.
#include "lang/sql/sql.h"

static bool at_any(const Parser *parser, const char *const *words) {
    return str_is_any(parser->token.text, words);
}

static const char *const joins[] = {"join", "inner", "left", "right", "full", "cross", ",", NULL};
static const char *const set_operations[] = {"union", "intersect", "except", NULL};

bool sql_at_reserved(const Parser *parser) {
    static const char *const words[] = {"select", "from",  "where",  "group", "having",
                                        "order",  "limit", "offset", "fetch", "as",
                                        "when",   "then",  "else",   NULL};
    return at_any(parser, words) || at_any(parser, set_operations);
}

static Status new_command(Parser *parser, CommandKind kind, Command **command) {
    if (++parser->command_count > MAX_COMMANDS) {
        return FAIL_AT(parser->error, parser->token.place, "the query has more than %d clauses",
                       MAX_COMMANDS);
    }
    TRY_ALLOC(*command = ARENA_NEW(parser->arena, Command));
    **command = (Command){.kind = kind, .place = parser->token.place};
    return STATUS_OK;
}

static Status end_command(Parser *parser, Command *command, CommandList *commands) {
    command->place = parser_span_from(parser, command->place);
    return LIST_PUSH(parser->arena, commands, command);
}

static Status accept_alias(Parser *parser, Str *alias) {
    bool is_given =
        parser_accept(parser, "as") || (parser_at_name(parser) && !sql_at_reserved(parser));
    return is_given ? parse_name(parser, alias) : STATUS_OK;
}

// ---- SELECT

// `*`, or `t.*`.
static bool accept_star(Parser *parser) {
    Parser ahead = *parser;
    if (parser_at_name(&ahead)) {
        parser_advance(&ahead);
        if (!parser_accept(&ahead, ".")) {
            return false;
        }
    }
    bool is_star = parser_accept(&ahead, "*");
    if (is_star) {
        *parser = ahead;
    }
    return is_star;
}

static Status parse_items(Parser *parser, Command *select) {
    select->is_distinct = !parser_accept(parser, "all") && parser_accept(parser, "distinct");
    do {
        Definition item = {.place = parser->token.place};
        if (accept_star(parser)) {
            TRY(parser_finish(parser, (Syntax){.kind = SYNTAX_STAR, .place = item.place},
                              &item.value));
        } else {
            TRY(parse_expression(parser, &item.value));
            item.place = parser_span_from(parser, item.place);
            TRY(accept_alias(parser, &item.name));
        }
        TRY(LIST_PUSH(parser->arena, &select->definitions, item));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

// ---- FROM

// A string is a path. So is a quoted name with a slash, which no dataset or index can have.
static Status parse_table(Parser *parser, Command *from) {
    Token token = parser->token;
    Location table = {.place = token.place, .quoted = token.kind == TOKEN_STRING};
    if (table.quoted) {
        TRY(parse_string(parser, &table.text));
    } else if (token.kind == TOKEN_QUOTED_NAME) {
        TRY(parse_name(parser, &table.text));
        table.quoted = memchr(table.text.data, '/', table.text.length);
    } else {
        TRY(parse_bare_location(parser, "a table's name, or a path in single quotes", &table));
    }
    return LIST_PUSH(parser->arena, &from->locations, table);
}

// A query that WITH names, before those named earlier.
typedef struct Named {
    Str name;
    CommandList commands;
    const struct Named *earlier;
} Named;

static const Named *find_named(const Named *named, Location table) {
    while (named && (table.quoted || !str_equal_any_case(named->name, table.text))) {
        named = named->earlier;
    }
    return named;
}

static Status parse_select(Parser *parser, const Named *named, CommandList *commands);

static Status parse_source(Parser *parser, const Named *named, Str *table_name,
                           CommandList *commands) {
    Command *source;
    if (!parser_accept(parser, "from")) {
        TRY(new_command(parser, COMMAND_ROW, &source));
        return LIST_PUSH(parser->arena, commands, source);
    }
    if (parser_accept(parser, "(")) {
        TRY(parse_select(parser, named, commands));
        TRY(parser_expect(parser, ")"));
    } else {
        TRY(new_command(parser, COMMAND_FROM, &source));
        TRY(parse_table(parser, source));
        *table_name = source->locations.items[0].text;
        named = find_named(named, source->locations.items[0]);
        TRY(named ? LIST_APPEND(parser->arena, commands, &named->commands)
                  : end_command(parser, source, commands));
    }
    TRY(at_any(parser, joins) ? STATUS_OK : accept_alias(parser, table_name));
    if (at_any(parser, joins)) {
        return FAIL_AT(parser->error, parser->token.place,
                       "a SELECT reads one table; for a join, use ES|QL's LOOKUP JOIN");
    }
    return STATUS_OK;
}

// ---- The other clauses

static Status parse_filter(Parser *parser, CommandList *commands) {
    Command *where;
    if (!parser_accept(parser, "where")) {
        return STATUS_OK;
    }
    TRY(new_command(parser, COMMAND_WHERE, &where));
    TRY(parse_expression(parser, &where->operand));
    return end_command(parser, where, commands);
}

static Status parse_grouping(Parser *parser, Command *select) {
    if (parser_accept(parser, "group")) {
        TRY(parser_expect(parser, "BY"));
        do {
            Definition key = {0};
            TRY(parse_expression(parser, &key.value));
            TRY(LIST_PUSH(parser->arena, &select->keys, key));
        } while (parser_accept(parser, ","));
    }
    return parser_accept(parser, "having") ? parse_expression(parser, &select->operand) : STATUS_OK;
}

static void accept_rows(Parser *parser) {
    if (!parser_accept(parser, "rows")) {
        parser_accept(parser, "row");
    }
}

static Status parse_fetch(Parser *parser, Command *limit) {
    TRY(parser_accept(parser, "next") ? STATUS_OK : parser_expect(parser, "FIRST"));
    TRY(parser_at(parser, "row")
            ? sql_expand(parser, "1", &(Syntax){.place = parser->token.place}, &limit->operand)
            : parse_primary(parser, &limit->operand));
    accept_rows(parser);
    return parser_expect(parser, "ONLY");
}

static Status parse_window(Parser *parser, CommandList *commands) {
    Command *limit;
    TRY(new_command(parser, COMMAND_WINDOW, &limit));
    for (;;) {
        if (!limit->operand && parser_accept(parser, "limit")) {
            TRY(parser_accept(parser, "all") ? STATUS_OK : parse_primary(parser, &limit->operand));
        } else if (!limit->operand && parser_accept(parser, "fetch")) {
            TRY(parse_fetch(parser, limit));
        } else if (!limit->offset && parser_accept(parser, "offset")) {
            TRY(parse_primary(parser, &limit->offset));
            accept_rows(parser);
        } else {
            return limit->operand || limit->offset ? end_command(parser, limit, commands)
                                                   : STATUS_OK;
        }
    }
}

static Status parse_clauses(Parser *parser, const Named *named, CommandList *commands) {
    Command *select;
    Str *table_name;
    TRY(new_command(parser, COMMAND_SELECT, &select));
    if (!parser_accept(parser, "select")) {
        return UNEXPECTED(parser, "SELECT, the only kind of SQL statement there is here");
    }
    TRY_ALLOC(parser->table_name = table_name = ARENA_NEW(parser->arena, Str));
    TRY(parse_items(parser, select));
    TRY(parse_source(parser, named, table_name, commands));
    parser->table_name = table_name;
    TRY(parse_filter(parser, commands));
    TRY(parse_grouping(parser, select));
    if (parser_accept(parser, "order")) {
        TRY(parser_expect(parser, "BY"));
        TRY(parse_sort(parser, select));
    }
    TRY(end_command(parser, select, commands));
    return parse_window(parser, commands);
}

static Status parse_with(Parser *parser, const Named **named) {
    if (parser_at(parser, "recursive")) {
        return FAIL_AT(parser->error, parser->token.place, "WITH RECURSIVE is not supported");
    }
    do {
        Named *query;
        TRY_ALLOC(query = ARENA_NEW(parser->arena, Named));
        *query = (Named){.earlier = *named};
        TRY(parse_name(parser, &query->name));
        TRY(parser_expect(parser, "AS"));
        TRY(parser_expect(parser, "("));
        TRY(parse_select(parser, *named, &query->commands));
        TRY(parser_expect(parser, ")"));
        *named = query;
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

static Status parse_select(Parser *parser, const Named *named, CommandList *commands) {
    TRY(parser_descend(parser));
    TRY(parser_accept(parser, "with") ? parse_with(parser, &named) : STATUS_OK);
    if (parser_accept(parser, "(")) {
        TRY(parse_select(parser, named, commands));
        TRY(parser_expect(parser, ")"));
    } else {
        TRY(parse_clauses(parser, named, commands));
    }
    parser->nesting--;
    if (at_any(parser, set_operations)) {
        return FAIL_AT(parser->error, parser->token.place,
                       "%.*s is not supported; ES|QL's FROM takes several tables or subqueries",
                       STR_ARGS(parser->token.text));
    }
    return STATUS_OK;
}

Status sql_parse_statement(Parser *parser, Statement *statement) {
    parser->is_sql = parser->in_condition = true;
    parser->token = lexer_sql_token(parser->query, 0);
    statement->explain = parser_accept(parser, "explain");
    TRY(parse_select(parser, NULL, &statement->commands));
    parser_accept(parser, ";");
    return parser->token.kind == TOKEN_END ? STATUS_OK : UNEXPECTED(parser, "the end of the query");
}
