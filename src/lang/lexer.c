// Each `skip` function takes the offset where something starts, and returns the one after it.
#include "lang/lexer.h"

#include "base/number.h"
#include "base/utf8.h"

static const size_t UNCLOSED = SIZE_MAX;

static char char_at(Str query, size_t offset) {
    return offset < query.length ? query.data[offset] : '\0';
}

static bool has_at(Str query, size_t offset, const char *text) {
    return offset <= query.length &&
           str_starts_with(str_slice(query, offset, query.length), str_from(text));
}

static bool is_one_of(char c, const char *set) {
    return c && strchr(set, c);
}

// The width of the white space at an offset. Pasted queries bring no-break spaces and byte order
// marks.
static size_t space_at(Str query, size_t offset) {
    if (is_one_of(char_at(query, offset), " \t\r\n\f")) {
        return 1;
    }
    return has_at(query, offset, "\xC2\xA0") ? 2 : has_at(query, offset, "\xEF\xBB\xBF") ? 3 : 0;
}

// Names may hold any letters, but not typographic quotes and dashes, U+2000 to U+203F.
static bool is_word_byte(Str query, size_t offset) {
    char c = char_at(query, offset);
    if ((unsigned char)c >= 0x80) {
        return !space_at(query, offset) && !has_at(query, offset, "\xE2\x80");
    }
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || is_digit(c) || c == '_';
}

static size_t skip_word(Str query, size_t offset) {
    while (is_word_byte(query, offset)) {
        offset++;
    }
    return offset;
}

static size_t skip_digits(Str query, size_t offset) {
    while (is_digit(char_at(query, offset))) {
        offset++;
    }
    return offset;
}

static size_t skip_line(Str query, size_t offset) {
    while (offset < query.length && !is_one_of(query.data[offset], "\r\n")) {
        offset++;
    }
    return offset;
}

// Comments nest, but a slash and star right after a word are a glob and open none.
static size_t skip_block_comment(Str query, size_t offset) {
    size_t depth = 0;
    while (offset < query.length) {
        if (has_at(query, offset, "/*")) {
            depth += depth == 0 || !is_word_byte(query, offset - 1);
            offset += 2;
        } else if (has_at(query, offset, "*/")) {
            offset += 2;
            if (--depth == 0) {
                return offset;
            }
        } else {
            offset++;
        }
    }
    return UNCLOSED;
}

// Stops at a comment that never ends.
static size_t skip_blanks(Str query, size_t offset) {
    for (;;) {
        size_t next = offset + space_at(query, offset);
        if (has_at(query, offset, "//")) {
            next = skip_line(query, offset);
        } else if (has_at(query, offset, "/*")) {
            next = skip_block_comment(query, offset);
        }
        if (next == offset || next == UNCLOSED) {
            return offset;
        }
        offset = next;
    }
}

// Up to two more quotes before the closing three belong to the text.
static size_t skip_raw_string(Str query, size_t offset) {
    for (offset += 3; offset < query.length; offset++) {
        if (has_at(query, offset, "\"\"\"")) {
            size_t end = offset + 3;
            while (end < offset + 5 && char_at(query, end) == '"') {
                end++;
            }
            return end;
        }
    }
    return UNCLOSED;
}

static size_t skip_string(Str query, size_t offset) {
    if (has_at(query, offset, "\"\"\"")) {
        return skip_raw_string(query, offset);
    }
    for (offset++; offset < query.length && !is_one_of(query.data[offset], "\r\n"); offset++) {
        if (query.data[offset] == '"') {
            return offset + 1;
        }
        offset += query.data[offset] == '\\';
    }
    return UNCLOSED;
}

// Within it, two of its quotes stand for one.
static size_t skip_quoted(Str query, size_t offset) {
    char quote = query.data[offset];
    for (offset++; offset < query.length; offset++) {
        if (query.data[offset] == quote && char_at(query, ++offset) != quote) {
            return offset;
        }
    }
    return UNCLOSED;
}

static size_t skip_number(Str query, size_t offset) {
    offset = skip_digits(query, offset);
    if (char_at(query, offset) == '.') {
        offset = skip_digits(query, offset + 1);
    }
    if (is_one_of(char_at(query, offset), "eE")) {
        size_t exponent = offset + 1 + is_one_of(char_at(query, offset + 1), "+-");
        return is_digit(char_at(query, exponent)) ? skip_digits(query, exponent) : offset;
    }
    return offset;
}

// Any other character is a symbol, for the parser to complain of.
static size_t skip_symbol(Str query, size_t offset) {
    static const char *const pairs[] = {"==", "!=", "<=", ">=", "=~", "::"};
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        if (has_at(query, offset, pairs[i])) {
            return offset + 2;
        }
    }
    do {
        offset++;
    } while (utf8_is_continuation(char_at(query, offset)));
    return offset;
}

static Token make_token(TokenKind kind, Str query, size_t start, size_t end) {
    if (end == UNCLOSED) {
        kind = TOKEN_UNCLOSED;
        end = skip_line(query, start);
    }
    return (Token){kind, str_slice(query, start, end), {(uint32_t)start, (uint32_t)(end - start)}};
}

Token lexer_token(Str query, size_t offset) {
    size_t start = skip_blanks(query, offset);
    char first = char_at(query, start);
    char second = char_at(query, start + 1);
    if (start >= query.length) {
        return make_token(TOKEN_END, query, query.length, query.length);
    }
    if (first == '/' && second == '*') {
        return make_token(TOKEN_UNCLOSED, query, start, start + 2);
    }
    if (first == '"') {
        return make_token(TOKEN_STRING, query, start, skip_string(query, start));
    }
    if (first == '`') {
        return make_token(TOKEN_QUOTED_NAME, query, start, skip_quoted(query, start));
    }
    if (first == '?') {
        return second == '?'
                   ? make_token(TOKEN_NAME_PARAMETER, query, start, skip_word(query, start + 2))
                   : make_token(TOKEN_VALUE_PARAMETER, query, start, skip_word(query, start + 1));
    }
    if (is_digit(first) || (first == '.' && is_digit(second))) {
        size_t end = skip_number(query, start);
        return make_token(end == skip_digits(query, start) ? TOKEN_INTEGER : TOKEN_DECIMAL, query,
                          start, end);
    }
    if (is_word_byte(query, start + (first == '@'))) {
        return make_token(TOKEN_WORD, query, start, skip_word(query, start + 1));
    }
    return make_token(TOKEN_SYMBOL, query, start, skip_symbol(query, start));
}

Token lexer_sql_token(Str query, size_t offset) {
    size_t start = skip_blanks(query, offset);
    while (has_at(query, start, "--")) {
        start = skip_blanks(query, skip_line(query, start));
    }
    char first = char_at(query, start);
    if (first == '\'' || first == '"') {
        return make_token(first == '"' ? TOKEN_QUOTED_NAME : TOKEN_STRING, query, start,
                          skip_quoted(query, start));
    }
    if (first == '$' && is_digit(char_at(query, start + 1))) {
        return make_token(TOKEN_VALUE_PARAMETER, query, start, skip_digits(query, start + 1));
    }
    return has_at(query, start, "<>") || has_at(query, start, "||")
               ? make_token(TOKEN_SYMBOL, query, start, start + 2)
               : lexer_token(query, start);
}

Token lexer_dataset_name(Str query, size_t offset) {
    size_t end = offset;
    while (end < query.length && !space_at(query, end) &&
           !is_one_of(query.data[end], "\"=|,;[]()") && !has_at(query, end, "//") &&
           !has_at(query, end, "/*")) {
        end++;
    }
    return make_token(TOKEN_WORD, query, offset, end);
}

Token lexer_wildcard_word(Str query, size_t offset) {
    size_t end = offset;
    while (is_word_byte(query, end) || is_one_of(char_at(query, end), "*@")) {
        end++;
    }
    return make_token(TOKEN_WORD, query, offset, end);
}

bool lexer_is_sql(Str query) {
    static const char *const verbs[] = {"select", "with",   "insert", "update",
                                        "delete", "create", "alter"};
    Token first = lexer_sql_token(query, 0);
    while (str_is(first.text, "explain") || str_is(first.text, "(")) {
        first = lexer_sql_token(query, (size_t)first.place.offset + first.place.length);
    }
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(verbs); i++) {
        found |= first.kind == TOKEN_WORD && str_is(first.text, verbs[i]);
    }
    return found;
}
