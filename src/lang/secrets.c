#include "lang/secrets.h"

#include "lang/lexer.h"

typedef struct {
    Str query;
    SecretVisitor visit;
    void *state;
} Search;

// ---- URLs

static size_t find_any(Str text, size_t from, size_t end, const char *bytes) {
    while (from < end && !strchr(bytes, text.data[from])) {
        from++;
    }
    return from;
}

// A password may hold slashes, so a colon that starts no port also shows that there is one.
static size_t end_of_login(Str query, size_t host, size_t end) {
    size_t path = find_any(query, host, end, "/?");
    size_t colon = find_any(query, host, path, ":[");
    size_t port_end = colon + 1;
    while (port_end < path && query.data[port_end] >= '0' && query.data[port_end] <= '9') {
        port_end++;
    }
    bool has_password = colon < path && query.data[colon] == ':' && port_end < path;
    const char *at = memrchr(query.data + host, '@', (has_password ? end : path) - host);
    return at ? (size_t)(at - query.data) : host;
}

static void search_urls(const Search *search) {
    Str query = search->query;
    for (size_t host = 3; host < query.length; host++) {
        if (memcmp(query.data + host - 3, "://", 3) != 0) {
            continue;
        }
        // Of a list, each entry is taken in turn.
        size_t end = host;
        while (end < query.length && !strchr("\"\r\n", query.data[end]) &&
               !str_starts_with(str_slice(query, end, query.length), STR("://"))) {
            end++;
        }
        size_t login = end_of_login(query, host, end);
        search->visit(search->state, SECRET_IN_URL, host, login);
        size_t question = find_any(query, login, end, "?");
        size_t equals = find_any(query, question, end, "=/");
        bool is_glob =
            equals < end ? query.data[equals] == '/' : find_any(query, question, end, ".") < end;
        if (question < end && !is_glob) {
            search->visit(search->state, SECRET_IN_URL, question + 1, end);
        }
    }
}

// ---- Options

static bool is_symbol(Token token, const char *symbols) {
    return token.kind == TOKEN_SYMBOL && token.text.length == 1 &&
           strchr(symbols, token.text.data[0]);
}

static bool is_harmless(Token before, Token token, Token after) {
    if (is_symbol(token, "{}[]:,") || token.kind == TOKEN_VALUE_PARAMETER) {
        return true;
    }
    if (token.kind == TOKEN_STRING) {
        return is_symbol(before, "{,") && is_symbol(after, ":");
    }
    return is_symbol(before, ":") && is_symbol(after, ",}") &&
           (token.kind == TOKEN_INTEGER || token.kind == TOKEN_DECIMAL ||
            str_is(token.text, "true") || str_is(token.text, "false") ||
            str_is(token.text, "null"));
}

static size_t end_of(Token token) {
    return (size_t)token.place.offset + token.place.length;
}

// Options follow WITH, or are a map that is no function's argument. A comment may hold old ones.
static void search_options(const Search *search) {
    Str query = search->query;
    bool in_options = false, is_sql = lexer_is_sql(query); // whose WITH is something else
    size_t depth = 0;
    Token before = {.kind = TOKEN_END};
    for (Token token = lexer_token(query, 0), after;; before = token, token = after) {
        size_t gap = end_of(before), start = token.place.offset;
        size_t comment = find_any(query, gap, start, in_options ? "/" : "{");
        search->visit(search->state, SECRET_IN_OPTIONS, comment, start);
        if (token.kind == TOKEN_END) {
            return;
        }
        after = lexer_token(query, end_of(token));
        in_options |= is_symbol(token, "{") && !is_symbol(before, ",:");
        in_options &= depth || !is_symbol(token, "|");
        if (in_options && !is_harmless(before, token, after)) {
            size_t quote = token.kind == TOKEN_STRING;
            search->visit(search->state, SECRET_IN_OPTIONS, start + quote, end_of(token) - quote);
        }
        depth += in_options && is_symbol(token, "{");
        if (depth && is_symbol(token, "}")) {
            in_options = --depth > 0;
        }
        in_options |= !is_sql && token.kind == TOKEN_WORD && str_is(token.text, "with");
    }
}

void secrets_find(Str query, SecretVisitor visit, void *state) {
    Search search = {query, visit, state};
    search_urls(&search);
    search_options(&search);
}
