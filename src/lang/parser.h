// From the text of a query to its syntax tree, in time linear in its length.
#pragma once

#include "lang/syntax.h"

enum {
    MAX_QUERY_BYTES = 4 << 20,
    MAX_NESTING = 400, // of expressions and subqueries
    MAX_COMMANDS = 2000,
};

typedef enum {
    PARAMETER_VALUE,
    PARAMETER_NAME,    // of a column, wherever it stands
    PARAMETER_PATTERN, // of names, for KEEP and DROP
} ParameterRole;

// A value for `?`, `?1` or `?name`.
typedef struct {
    Str name;            // empty when it is only positional
    const Vector *value; // one row
    ParameterRole role;
} QueryParameter;

typedef struct {
    Str text; // at most MAX_QUERY_BYTES
    const QueryParameter *parameters;
    size_t parameter_count;
    ParameterUses *uses; // or NULL; if given, a parameter without a value is null and is listed
} QueryText;

// It is SQL if it starts as SQL does. The tree lives in the arena, and points into the text.
MUST_USE Status parse_statement(const QueryText *query, Arena *arena, Statement *statement,
                                Error *error);

// The word that starts each command; NULL past the last.
const char *command_keyword(size_t index);
