// Statements, and the commands between their pipes.
#include "base/utf8.h"
#include "lang/sql/sql.h"

typedef struct {
    const char *keyword;
    CommandKind kind;
    Status (*parse)(Parser *parser, Command *command);
    bool is_source;
} CommandSyntax;

static const CommandSyntax command_syntaxes[] = {
    {"FROM", COMMAND_FROM, parse_from, true},
    {"EXTERNAL", COMMAND_FROM, parse_from, true},
    {"ROW", COMMAND_ROW, parse_definitions, true},
    {"SHOW", COMMAND_SHOW_INFO, parse_show, true},
    {"WHERE", COMMAND_WHERE, parse_where, false},
    {"EVAL", COMMAND_EVAL, parse_definitions, false},
    {"STATS", COMMAND_STATS, parse_stats, false},
    {"INLINE", COMMAND_INLINE_STATS, parse_inline_stats, false},
    {"INLINESTATS", COMMAND_INLINE_STATS, parse_stats, false},
    {"SORT", COMMAND_SORT, parse_sort, false},
    {"LIMIT", COMMAND_LIMIT, parse_limit, false},
    {"KEEP", COMMAND_KEEP, parse_name_patterns, false},
    {"DROP", COMMAND_DROP, parse_name_patterns, false},
    {"RENAME", COMMAND_RENAME, parse_rename, false},
    {"MV_EXPAND", COMMAND_MV_EXPAND, parse_operand, false},
    {"DISSECT", COMMAND_DISSECT, parse_dissect, false},
    {"GROK", COMMAND_GROK, parse_grok, false},
    {"LOOKUP", COMMAND_LOOKUP_JOIN, parse_lookup_join, false},
    {"FORK", COMMAND_FORK, parse_fork, false},
    {"SAMPLE", COMMAND_SAMPLE, parse_operand, false},
};

static const struct {
    const char *keyword;
    const char *reason;
} refused_commands[] = {
    {"ENRICH", "there are no enrich policies; use LOOKUP JOIN"},
    {"TS", "there are no time series indices; use FROM"},
    {"PROMQL", "there are no time series indices; use FROM"},
    {"METRICS_INFO", "there are no time series indices"},
    {"TS_INFO", "there are no time series indices"},
    {"COMPLETION", "there are no inference endpoints"},
    {"RERANK", "there are no inference endpoints"},
    {"FUSE", "rows are not scored"},
    {"MMR", "there are no vectors"},
    {"CHANGE_POINT", "there is no machine learning"},
    {"INSIST", "a source's columns are all known without it"},
    {"HIGHLIGHT", "rows are not scored"},
    {"IP_LOCATION", "there is no database of locations; use LOOKUP JOIN"},
    {"DEDUP", "use STATS BY, or LIMIT 1 BY"},
    {"LET", "write the subquery in FROM"},
    {"URI_PARTS", "use DISSECT or GROK"},
    {"USER_AGENT", "use DISSECT or GROK"},
    {"REGISTERED_DOMAIN", "there is no list of public suffixes"},
};

static Status reject_command(const Parser *parser, bool first) {
    Token word = parser->token;
    if (word.kind != TOKEN_WORD) {
        return UNEXPECTED(parser, first ? "FROM, ROW or SHOW INFO" : "a command");
    }
    for (size_t i = 0; i < COUNT_OF(refused_commands); i++) {
        if (parser_at(parser, refused_commands[i].keyword)) {
            return FAIL_AT(parser->error, word.place, "%s is not supported: %s",
                           refused_commands[i].keyword, refused_commands[i].reason);
        }
    }
    Suggestion suggestion = {.typed = word.text};
    for (size_t i = 0; i < COUNT_OF(command_syntaxes); i++) {
        if (command_syntaxes[i].is_source == first) {
            suggestion_offer(&suggestion, str_from(command_syntaxes[i].keyword));
        }
    }
    if (suggestion.best.data) {
        return FAIL_AT(parser->error, word.place, "unknown command [%.*s]; did you mean [%.*s]?",
                       STR_ARGS(word.text), STR_ARGS(suggestion.best));
    }
    return FAIL_AT(parser->error, word.place, "unknown command [%.*s]%s", STR_ARGS(word.text),
                   first ? "; a query starts with FROM, ROW or SHOW INFO" : "");
}

static const CommandSyntax *current_command(const Parser *parser) {
    for (size_t i = 0; i < COUNT_OF(command_syntaxes); i++) {
        if (parser_at(parser, command_syntaxes[i].keyword)) {
            return &command_syntaxes[i];
        }
    }
    return NULL;
}

static Status parse_command(Parser *parser, bool first, CommandList *commands) {
    Span start = parser->token.place;
    const CommandSyntax *syntax = current_command(parser);
    if (!syntax) {
        return reject_command(parser, first);
    }
    if (syntax->is_source != first) {
        return FAIL_AT(parser->error, start,
                       first ? "a query starts with FROM, ROW or SHOW INFO, not with %s"
                             : "%s can only start a query",
                       syntax->keyword);
    }
    if (++parser->command_count > MAX_COMMANDS) {
        return FAIL_AT(parser->error, start, "the query has more than %d commands", MAX_COMMANDS);
    }
    Command *command;
    TRY_ALLOC(command = ARENA_NEW(parser->arena, Command));
    command->kind = syntax->kind;
    parser_advance(parser);
    TRY(syntax->parse(parser, command));
    command->place = parser_span_from(parser, start);
    return LIST_PUSH(parser->arena, commands, command);
}

Status parse_branch(Parser *parser, CommandList *commands) {
    do {
        TRY(parse_command(parser, false, commands));
    } while (parser_accept(parser, "|"));
    return STATUS_OK;
}

Status parse_query(Parser *parser, CommandList *commands) {
    TRY(parse_command(parser, true, commands));
    bool filters_at_once = commands->items[0]->kind == COMMAND_FROM && parser_at(parser, "where");
    return filters_at_once || parser_accept(parser, "|") ? parse_branch(parser, commands)
                                                         : STATUS_OK;
}

static Status parse_settings(Parser *parser, Statement *statement) {
    while (parser_accept(parser, "set")) {
        do {
            Setting setting = {.place = parser->token.place};
            TRY(parse_name(parser, &setting.name));
            TRY(parser_expect(parser, "="));
            TRY(parse_literal(parser, &setting.value));
            TRY(LIST_PUSH(parser->arena, &statement->settings, setting));
        } while (parser_accept(parser, ","));
        TRY(parser_expect(parser, ";"));
    }
    return STATUS_OK;
}

static Status check_text(Str text, Error *error) {
    size_t valid = utf8_valid_prefix(text);
    if (valid < text.length) {
        return FAIL_AT(error, ((Span){(uint32_t)valid, 0}), "the query is not valid UTF-8");
    }
    return STATUS_OK;
}

static Status parse_esql(Parser *parser, Statement *statement) {
    TRY(parse_settings(parser, statement));
    statement->explain = parser_accept(parser, "explain");
    bool enclosed = statement->explain && parser_accept(parser, "(");
    TRY(parse_settings(parser, statement));
    TRY(parse_query(parser, &statement->commands));
    if (enclosed) {
        TRY(parser_expect(parser, ")"));
    }
    bool ended = parser_accept(parser, ";");
    if (parser->token.kind != TOKEN_END) {
        return UNEXPECTED(parser, ended || enclosed ? "the end of the query"
                                                    : "[|] or the end of the query");
    }
    return STATUS_OK;
}

Status parse_statement(const QueryText *query, Arena *arena, Statement *statement, Error *error) {
    Parser parser = {.query = query->text,
                     .token = lexer_token(query->text, 0),
                     .arena = arena,
                     .error = error,
                     .parameters = query->parameters,
                     .parameter_count = query->parameter_count,
                     .uses = query->uses};
    *statement = (Statement){0};
    Status status = check_text(query->text, error);
    if (!status) {
        status = (lexer_is_sql(query->text) ? sql_parse_statement : parse_esql)(&parser, statement);
    }
    error->is_syntax = status == STATUS_BAD_QUERY;
    return status;
}

const char *command_keyword(size_t index) {
    return index < COUNT_OF(command_syntaxes) ? command_syntaxes[index].keyword : NULL;
}
