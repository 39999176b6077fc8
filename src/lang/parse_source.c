// The commands that name sources.
#include "lang/parsing.h"

Status parse_bare_location(Parser *parser, const char *expected, Location *location) {
    Token name = lexer_dataset_name(parser->query, parser->token.place.offset);
    if (name.text.length == 0) {
        return UNEXPECTED(parser, expected);
    }
    parser->token = name;
    parser_advance(parser);
    *location = (Location){.text = name.text, .place = name.place};
    return STATUS_OK;
}

// A value parameter stands for a path, and a name parameter for a dataset.
static Status parse_location(Parser *parser, Location *location) {
    TokenKind kind = parser->token.kind;
    *location = (Location){.quoted = kind != TOKEN_NAME_PARAMETER, .place = parser->token.place};
    if (kind == TOKEN_STRING) {
        return parse_string(parser, &location->text);
    }
    if (kind == TOKEN_VALUE_PARAMETER || kind == TOKEN_NAME_PARAMETER) {
        return parse_text_parameter(parser, &location->text);
    }
    if (parser_at(parser, "'")) {
        return UNEXPECTED(parser, "a dataset's name or a path");
    }
    TRY(parse_bare_location(parser, "a dataset's name, or a path in double quotes", location));
    // Otherwise the rest of a URL or glob would silently be a comment.
    if (parser->consumed < parser->query.length && parser->query.data[parser->consumed] == '/' &&
        (str_ends_with(location->text, STR(":")) || parser->token.kind == TOKEN_UNCLOSED ||
         str_starts_with(str_slice(parser->query, parser->consumed, parser->query.length),
                         STR("/**/")))) {
        return FAIL_AT(parser->error, location->place, "a path or URL needs double quotes");
    }
    return STATUS_OK;
}

static Status add_location(Parser *parser, Command *command) {
    Location location;
    TRY(parse_location(parser, &location));
    return LIST_PUSH(parser->arena, &command->locations, location);
}

static Status add_subquery(Parser *parser, Command *command) {
    CommandList subquery = {0};
    TRY(parser_descend(parser));
    TRY(parse_query(parser, &subquery));
    parser->nesting--;
    command->leading_branches += command->locations.count == 0;
    TRY(LIST_PUSH(parser->arena, &command->branches, subquery));
    return parser_expect(parser, ")");
}

static Status parse_metadata(Parser *parser, Command *command) {
    do {
        Location name;
        TRY(parse_bare_location(parser, "the name of a metadata column", &name));
        TRY(LIST_PUSH(parser->arena, &command->metadata, name));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

static Status parse_source_settings(Parser *parser, Command *command) {
    for (;;) {
        if (parser_accept(parser, "metadata")) {
            TRY(parse_metadata(parser, command));
        } else if (parser_accept(parser, "with")) {
            TRY(parse_map(parser, &command->options));
        } else {
            return STATUS_OK;
        }
    }
}

Status parse_from(Parser *parser, Command *command) {
    do {
        TRY(parser_accept(parser, "(") ? add_subquery(parser, command)
                                       : add_location(parser, command));
    } while (parser_accept(parser, ","));
    return parse_source_settings(parser, command);
}

Status parse_lookup_join(Parser *parser, Command *command) {
    TRY(parser_expect(parser, "JOIN"));
    do {
        TRY(add_location(parser, command));
    } while (parser_accept(parser, ","));
    TRY(parse_source_settings(parser, command));
    TRY(parser_expect(parser, "ON"));
    do {
        Definition condition = {0};
        TRY(parse_condition(parser, &condition.value));
        TRY(LIST_PUSH(parser->arena, &command->keys, condition));
    } while (parser_accept(parser, ","));
    return STATUS_OK;
}

Status parse_show(Parser *parser, UNUSED Command *command) {
    return parser_expect(parser, "INFO");
}
