// Cuts a query into tokens, one at a time and without allocating. Keywords are just words, so that
// `source.as.number` is a name; the parser tells them apart by where they stand.
#pragma once

#include "base/status.h"
#include "base/str.h"

typedef enum {
    TOKEN_END,
    TOKEN_WORD,
    TOKEN_QUOTED_NAME, // in backticks, or in SQL double quotes
    TOKEN_STRING,
    TOKEN_INTEGER,
    TOKEN_DECIMAL,
    TOKEN_VALUE_PARAMETER, // ?, ?1, ?name
    TOKEN_NAME_PARAMETER,  // the same with ??
    TOKEN_SYMBOL,
    TOKEN_UNCLOSED, // a string, quoted name or comment that never ends
} TokenKind;

typedef struct {
    TokenKind kind;
    Str text; // as written
    Span place;
} Token;

// The first token from `offset` on, past white space and comments.
Token lexer_token(Str query, size_t offset);

// The same for SQL, whose strings take single quotes and whose names take double ones.
Token lexer_sql_token(Str query, size_t offset);

// Two places have words of their own, which the parser reads again from the start of a token: the
// name of a dataset, such as logs-*, and a piece of a column's name with wildcards. Each is empty
// if there is none.
Token lexer_dataset_name(Str query, size_t offset);
Token lexer_wildcard_word(Str query, size_t offset);

// By its first word.
bool lexer_is_sql(Str query);
