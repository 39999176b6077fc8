// What the parts of the recursive descent share. Each `parse` function starts at the current token
// and leaves the one after what it read.
#pragma once

#include "lang/lexer.h"
#include "lang/parser.h"

// To look ahead, copy it.
typedef struct {
    Str query;
    Token token;
    uint32_t consumed; // the end of the token before
    Arena *arena;
    Error *error;

    const QueryParameter *parameters;
    size_t parameter_count;
    size_t anonymous_parameters; // met so far
    ParameterUses *uses;         // see QueryText

    size_t nesting;
    size_t command_count;
    uint64_t repeated_terms;
    bool in_condition; // where `=` also compares
    bool is_sql;
    const Str *table_name; // see Syntax
} Parser;

// ---- tokens.c

void parser_advance(Parser *parser);

// A keyword, in any case, or a symbol.
bool parser_at(const Parser *parser, const char *text);
bool parser_accept(Parser *parser, const char *text);
MUST_USE Status parser_expect(Parser *parser, const char *text);

// Says what should have stood in place of the current token.
void parser_describe_surprise(const Parser *parser, const char *expected);
#define UNEXPECTED(parser, expected) (parser_describe_surprise(parser, expected), STATUS_BAD_QUERY)

// From the start of `first` to the end of the last token read.
Span parser_span_from(const Parser *parser, Span first);

// Fails past MAX_NESTING. The caller decrements `nesting` when it is done.
MUST_USE Status parser_descend(Parser *parser);

// The text between the token's quotes, where two of them stand for one.
MUST_USE Status parser_take_quoted(Parser *parser, Str *text);

// ---- parse_literal.c

bool parser_at_literal(const Parser *parser);

// That of the parameter at hand; PARAMETER_VALUE for any other token.
ParameterRole parser_parameter_role(const Parser *parser);
bool syntax_is_text(const Syntax *syntax, Str *text);
MUST_USE Status parse_literal(Parser *parser, const Syntax **literal);
MUST_USE Status parse_string(Parser *parser, Str *text);
MUST_USE Status parse_text_parameter(Parser *parser, Str *text);
MUST_USE Status parse_map(Parser *parser, Options *options);

// Reads a literal as the value of an option.
MUST_USE Status parse_option_value(Parser *parser, const char *key, Options *options);

// ---- parse_name.c

bool parser_at_name(const Parser *parser);
MUST_USE Status parse_name(Parser *parser, Str *name);
MUST_USE Status parse_name_pattern(Parser *parser, NamePattern *pattern);

// ---- parse_expression.c

typedef Status (*ParseOperand)(Parser *parser, const Syntax **operand);

Syntax syntax_call(const char *name, Span start);
MUST_USE Status parser_add_operand(Parser *parser, Syntax *call, ParseOperand parse_next);

// Copies a node to the arena. It reaches from its `place` to the last token read.
MUST_USE Status parser_finish(Parser *parser, Syntax node, const Syntax **result);

// Applies an operator to `*expression`, and to one more operand if there is a way to read it.
MUST_USE Status parser_apply(Parser *parser, const char *name, Span start, ParseOperand parse_next,
                             const Syntax **expression);

MUST_USE Status parse_expression(Parser *parser, const Syntax **expression);
MUST_USE Status parse_condition(Parser *parser, const Syntax **condition);
MUST_USE Status parse_joined_text(Parser *parser, const Syntax **expression);
MUST_USE Status parse_primary(Parser *parser, const Syntax **expression);
MUST_USE Status parse_arguments(Parser *parser, Syntax *call);
MUST_USE Status parse_type(Parser *parser, Type *type);

// ---- parse_command.c

// A source command and those that follow it.
MUST_USE Status parse_query(Parser *parser, CommandList *commands);

// Commands between pipes, none of which is a source.
MUST_USE Status parse_branch(Parser *parser, CommandList *commands);

// ---- parse_clause.c and parse_source.c: what follows each command's keyword

MUST_USE Status parse_bare_location(Parser *parser, const char *expected, Location *location);
MUST_USE Status parse_from(Parser *parser, Command *command);
MUST_USE Status parse_lookup_join(Parser *parser, Command *command);
MUST_USE Status parse_show(Parser *parser, Command *command);
MUST_USE Status parse_definitions(Parser *parser, Command *command);
MUST_USE Status parse_where(Parser *parser, Command *command);
MUST_USE Status parse_stats(Parser *parser, Command *command);
MUST_USE Status parse_inline_stats(Parser *parser, Command *command);
MUST_USE Status parse_sort(Parser *parser, Command *command);
MUST_USE Status parse_limit(Parser *parser, Command *command);
MUST_USE Status parse_operand(Parser *parser, Command *command);
MUST_USE Status parse_name_patterns(Parser *parser, Command *command);
MUST_USE Status parse_rename(Parser *parser, Command *command);
MUST_USE Status parse_dissect(Parser *parser, Command *command);
MUST_USE Status parse_grok(Parser *parser, Command *command);
MUST_USE Status parse_fork(Parser *parser, Command *command);
