// What can be told of a query from its tokens, while it is still being typed.
#pragma once

#include "lang/lexer.h"

static inline size_t token_end(Token token) {
    return (size_t)token.place.offset + token.place.length;
}

// Whether it is this symbol or keyword.
bool token_is(Token token, const char *text);

// Takes the first query and its semicolon off a text, if it has ended. The semicolon of a SET ends
// nothing. With `is_final` the end of the text will do, unless that lies in a comment or a raw
// string.
bool statement_take(Str *text, bool is_final, Str *query);

// Where the end of a text lies in its query.
typedef struct {
    size_t input_end; // the commands before the current one end here; 0 if there are none
    size_t input_start;
    Token command; // the first word of the current one; TOKEN_END if it has none yet
    Token last;    // TOKEN_END if there is no token
} Position;

Position statement_position(Str text);
