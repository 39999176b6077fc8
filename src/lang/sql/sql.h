// What SQL adds to the grammar. Names, literals and the ladder of operators are those of ES|QL,
// which calls on these where the two differ.
#pragma once

#include "lang/parsing.h"

// ---- select.c

// Gives commands: a source, WHERE, SELECT and its window.
MUST_USE Status sql_parse_statement(Parser *parser, Statement *statement);

// Whether the word at hand starts a clause, and so is no name.
bool sql_at_reserved(const Parser *parser);

// ---- forms.c

// CASE, CAST and the like. Sets `*form` to NULL, and reads nothing, at any other token.
MUST_USE Status sql_parse_form(Parser *parser, const Syntax **form);

// BETWEEN, LIKE and the kinds of IS, which follow `*expression`.
MUST_USE Status sql_parse_test(Parser *parser, Span start, const Syntax **expression, bool *found);

// The type that follows `::`.
MUST_USE Status sql_parse_cast(Parser *parser, Span start, const Syntax **expression);

// ---- functions.c

// What follows the parenthesis after a function's name. Gives the ES|QL that means the same.
MUST_USE Status sql_parse_call(Parser *parser, Syntax call, const Syntax **result);

// The meaning of a part such as YEAR; or NULL.
const char *sql_date_part(Str name);

// For a meaning: the text b, with nothing in it special to a regular expression.
#define ESCAPED_B "REPLACE(b, \"[^A-Za-z0-9\\\\x{80}-\\\\x{10FFFF}]\", \"\\\\\\\\$0\")"

// An ES|QL expression over a, b, c and d, with the arguments of `call` in their place.
MUST_USE Status sql_expand(Parser *parser, const char *meaning, const Syntax *call,
                           const Syntax **result);
