#include "repl/statement.h"

bool token_is(Token token, const char *text) {
    return (token.kind == TOKEN_WORD || token.kind == TOKEN_SYMBOL) && str_is(token.text, text);
}

static bool may_span_lines(Token token) {
    return token.kind == TOKEN_UNCLOSED &&
           (str_starts_with(token.text, STR("\"\"\"")) || str_starts_with(token.text, STR("/*")));
}

bool statement_take(Str *text, bool is_final, Str *query) {
    Token (*next_token)(Str, size_t) = lexer_is_sql(*text) ? lexer_sql_token : lexer_token;
    Token token = next_token(*text, 0);
    bool in_setting = false;
    size_t end = 0;
    for (Token before = {.kind = TOKEN_END}; token.kind != TOKEN_END;
         before = token, token = next_token(*text, end)) {
        if (may_span_lines(token)) {
            return false;
        }
        if (token_is(token, ";") && !in_setting) {
            break;
        }
        bool starts =
            before.kind == TOKEN_END || token_is(before, ";") || token_is(before, "explain");
        in_setting = (in_setting && !token_is(token, ";")) || (starts && token_is(token, "set"));
        end = token_end(token);
    }
    if (token.kind == TOKEN_END && !(is_final && end)) {
        return false;
    }
    *query = str_trim(str_slice(*text, 0, end));
    *text = str_slice(*text, token_end(token), text->length);
    return true;
}

// A subquery or a branch of FORK has its own pipes, and the innermost open one counts.
typedef struct {
    Position position;
    size_t parentheses; // of expressions, open within it
} Pipeline;

enum { MAX_PIPELINES = 16 };

static void advance(Pipeline *pipelines, size_t *depth, Token token) {
    Pipeline *pipeline = &pipelines[*depth];
    Position *position = &pipeline->position;
    bool is_source = token_is(position->command, "from");
    bool nests = is_source || token_is(position->command, "fork");
    if (token_is(token, "(") && nests && *depth + 1 < MAX_PIPELINES) {
        pipelines[++*depth] = (Pipeline){
            .position = {.input_start = is_source ? token_end(token) : position->input_start,
                         .input_end = is_source ? 0 : position->input_end}};
    } else if (token_is(token, "(")) {
        pipeline->parentheses++;
    } else if (token_is(token, ")") && pipeline->parentheses) {
        pipeline->parentheses--;
    } else if (token_is(token, ")") && *depth) {
        --*depth;
    } else if (token_is(token, "|") || token_is(token, ";")) {
        bool in_fork = *depth && token_is(pipelines[*depth - 1].position.command, "fork");
        if (token_is(token, "|") && !in_fork) {
            position->input_end = token.place.offset;
        }
        position->command = (Token){.kind = TOKEN_END};
    } else if (position->command.kind == TOKEN_END && token_is(token, "explain")) {
        position->input_start = token_end(token);
    } else if (position->command.kind == TOKEN_END) {
        position->command = token;
    } else if (is_source && token_is(token, "where")) { // which needs no pipe
        position->input_end = token.place.offset;
        position->command = token;
    }
}

Position statement_position(Str text) {
    Pipeline pipelines[MAX_PIPELINES] = {0};
    size_t depth = 0;
    Token last = {.kind = TOKEN_END};
    for (Token token = lexer_token(text, 0); token.kind != TOKEN_END;
         token = lexer_token(text, token_end(token))) {
        advance(pipelines, &depth, token);
        last = token;
    }
    Position position = pipelines[depth].position;
    position.last = last;
    return position;
}
