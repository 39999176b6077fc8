// What follows the keyword of each command that works on rows.
#include "lang/parsing.h"

Status parse_where(Parser *parser, Command *command) {
    return parse_condition(parser, &command->operand);
}

Status parse_operand(Parser *parser, Command *command) {
    return parse_expression(parser, &command->operand);
}

// Reads `name =` if that comes next. Whatever else is wrong there, the expression will report.
static Status accept_assignment(Parser *parser, Str *name) {
    Parser ahead = *parser;
    Str read;
    if (!parser_at_name(parser)) {
        return STATUS_OK;
    }
    Status status = parse_name(&ahead, &read);
    if (status == STATUS_OK && parser_accept(&ahead, "=")) {
        *parser = ahead;
        *name = read;
    }
    return status;
}

static Status parse_definition(Parser *parser, bool takes_filter, Definition *definition) {
    Span start = parser->token.place;
    *definition = (Definition){0};
    TRY(accept_assignment(parser, &definition->name));
    TRY(parse_expression(parser, &definition->value));
    if (takes_filter && parser_accept(parser, "where")) {
        TRY(parse_condition(parser, &definition->filter));
    }
    Span place = definition->place = parser_span_from(parser, start);
    if (!definition->name.data) {
        definition->name =
            definition->value->kind == SYNTAX_NAME && !definition->filter
                ? definition->value->name
                : str_slice(parser->query, place.offset, place.offset + place.length);
    }
    return STATUS_OK;
}

static Status parse_definition_list(Parser *parser, bool take_filters, DefinitionList *list) {
    do {
        Definition definition;
        TRY(parse_definition(parser, take_filters, &definition));
        TRY(LIST_PUSH(parser->arena, list, definition));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_definitions(Parser *parser, Command *command) {
    return parse_definition_list(parser, false, &command->definitions);
}

static Status parse_keys(Parser *parser, Command *command) {
    return parser_accept(parser, "by") ? parse_definition_list(parser, false, &command->keys)
                                       : STATUS_OK;
}

Status parse_stats(Parser *parser, Command *command) {
    if (!parser_at(parser, "by")) {
        TRY(parse_definition_list(parser, true, &command->definitions));
    }
    return parse_keys(parser, command);
}

Status parse_inline_stats(Parser *parser, Command *command) {
    TRY(parser_expect(parser, "STATS"));
    return parse_stats(parser, command);
}

Status parse_limit(Parser *parser, Command *command) {
    TRY(parse_operand(parser, command));
    return parse_keys(parser, command);
}

// Null sorts as the largest value unless NULLS says otherwise.
static Status parse_ordering(Parser *parser, Ordering *ordering) {
    TRY(parse_expression(parser, &ordering->value));
    ordering->descending = !parser_accept(parser, "asc") && parser_accept(parser, "desc");
    ordering->nulls_first = ordering->descending;
    if (!parser_accept(parser, "nulls")) {
        return STATUS_OK;
    }
    ordering->nulls_first = parser_accept(parser, "first");
    return ordering->nulls_first || parser_accept(parser, "last")
               ? STATUS_OK
               : UNEXPECTED(parser, "FIRST or LAST");
}

Status parse_sort(Parser *parser, Command *command) {
    do {
        Ordering ordering;
        TRY(parse_ordering(parser, &ordering));
        TRY(LIST_PUSH(parser->arena, &command->orderings, ordering));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_name_patterns(Parser *parser, Command *command) {
    do {
        NamePattern pattern;
        TRY(parse_name_pattern(parser, &pattern));
        TRY(LIST_PUSH(parser->arena, &command->names, pattern));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

static Status parse_renamed(Parser *parser, NamePattern *name) {
    TRY(parse_name_pattern(parser, name));
    if (name->pieces.count > 1) {
        return FAIL_AT(parser->error, name->place, "RENAME takes no wildcards");
    }
    return STATUS_OK;
}

// `old AS new` or `new = old`.
Status parse_rename(Parser *parser, Command *command) {
    do {
        NamePattern left;
        NamePattern right;
        TRY(parse_renamed(parser, &left));
        bool assigns = parser_accept(parser, "=");
        if (!assigns) {
            TRY(parser_expect(parser, "AS"));
        }
        TRY(parse_renamed(parser, &right));
        TRY(LIST_PUSH(parser->arena, &command->renamings,
                      assigns ? (Renaming){right, left} : (Renaming){left, right}));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

static Status parse_pattern(Parser *parser, Command *command) {
    if (!parser_at_literal(parser)) {
        return UNEXPECTED(parser, "a pattern in quotes");
    }
    const Syntax *pattern;
    TRY(parse_literal(parser, &pattern));
    return LIST_PUSH(parser->arena, &command->patterns, pattern);
}

Status parse_dissect(Parser *parser, Command *command) {
    TRY(parse_primary(parser, &command->operand));
    TRY(parse_pattern(parser, command));
    if (parser->token.kind != TOKEN_WORD) {
        return STATUS_OK;
    }
    TRY(parser_expect(parser, "APPEND_SEPARATOR"));
    TRY(parser_expect(parser, "="));
    return parse_option_value(parser, "append_separator", &command->options);
}

Status parse_grok(Parser *parser, Command *command) {
    TRY(parse_primary(parser, &command->operand));
    do {
        TRY(parse_pattern(parser, command));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_fork(Parser *parser, Command *command) {
    TRY(parser_descend(parser));
    do {
        CommandList branch = {0};
        TRY(parser_expect(parser, "("));
        TRY(parse_branch(parser, &branch));
        TRY(parser_expect(parser, ")"));
        TRY(LIST_PUSH(parser->arena, &command->branches, branch));
    } while (parser_at(parser, "("));
    parser->nesting--;
    return STATUS_OK;
}
