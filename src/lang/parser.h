// From the text of a query to its syntax tree, in time linear in its length.
#pragma once

#include "lang/syntax.h"

enum {
    MAX_QUERY_BYTES = 4 << 20,
    MAX_NESTING = 400, // of expressions and subqueries
    MAX_COMMANDS = 2000,
};

// A value for `?`, `?1` or `?name`.
typedef struct {
    Str name;            // empty when it is only positional
    const Vector *value; // one row
} QueryParameter;

// The text has at most MAX_QUERY_BYTES. The tree lives in the arena, and points into the text.
MUST_USE Status parse_statement(Str text, const QueryParameter *parameters, size_t parameter_count,
                                Arena *arena, Statement *statement, Error *error);
