// Parsers for wildcards and for Lucene's regular expressions.
#include "functions/patterns/syntax.h"

#include <ctype.h>
#include <stdlib.h>

#include "base/utf8.h"

enum { MAX_NESTING = 100, MAX_NUMBER_DIGITS = 10, MAX_QUOTED_CHARACTERS = 200 };

typedef struct {
    TermStore *store;
    Str text;
    size_t at;
    unsigned depth;
    Span place;
    Error *error;
} Parser;

static Status refuse(const Parser *parser, const char *reason) {
    Str shown = str_slice(parser->text, 0, utf8_forward(parser->text, 0, MAX_QUOTED_CHARACTERS));
    return FAIL_AT(parser->error, parser->place, "invalid pattern [%.*s]: %s, at character %zu",
                   STR_ARGS(shown), reason, utf8_count(str_slice(parser->text, 0, parser->at)));
}

static bool at_end(const Parser *parser) {
    return parser->at == parser->text.length;
}

static bool next_is(const Parser *parser, const char *choices) {
    return !at_end(parser) && parser->text.data[parser->at] &&
           strchr(choices, parser->text.data[parser->at]);
}

static bool take(Parser *parser, char wanted) {
    bool found = !at_end(parser) && parser->text.data[parser->at] == wanted;
    parser->at += found;
    return found;
}

static const Term *take_character(Parser *parser) {
    uint32_t code = utf8_next(parser->text, &parser->at);
    return term_range(parser->store, code, code);
}

Status parse_wildcard(TermStore *store, Str pattern, Span place, const Term **term, Error *error) {
    Parser parser = {.store = store, .text = pattern, .place = place, .error = error};
    TermList parts = {0};
    while (!at_end(&parser)) {
        if (take(&parser, '*')) {
            term_list_push(store, &parts, store->anything);
        } else if (take(&parser, '?')) {
            term_list_push(store, &parts, store->any_character);
        } else if (take(&parser, '\\') && !next_is(&parser, "*?\\")) {
            return refuse(&parser, "a backslash must be followed by *, ? or another backslash");
        } else {
            term_list_push(store, &parts, take_character(&parser));
        }
    }
    *term = term_join(store, TERM_CONCAT, parts.items, parts.count);
    return store->status;
}

// ---- Character classes, as lists of ranges

static int compare_lows(const void *a, const void *b) {
    return COMPARE((*(const Term *const *)a)->low, (*(const Term *const *)b)->low);
}

static void add_complement(TermStore *store, TermList ranges, TermList *complement) {
    if (ranges.count) {
        qsort(ranges.items, ranges.count, sizeof(Term *), compare_lows);
    }
    uint32_t next = 0;
    for (size_t i = 0; i < ranges.count; i++) {
        if (ranges.items[i]->low > next) {
            term_list_push(store, complement, term_range(store, next, ranges.items[i]->low - 1));
        }
        next = MAX(next, ranges.items[i]->high + 1);
    }
    if (next <= UNICODE_MAX) {
        term_list_push(store, complement, term_range(store, next, UNICODE_MAX));
    }
}

static Status add_named_class(Parser *parser, TermList *ranges) {
    char name = parser->text.data[parser->at++];
    const char *bounds = tolower(name) == 'd'   ? "09"
                         : tolower(name) == 'w' ? "09AZ__az"
                         : tolower(name) == 's' ? "\t\n\r\r  "
                                                : NULL;
    if (!bounds) {
        return refuse(parser, "the only classes are \\d, \\s, \\w, \\D, \\S and \\W");
    }
    TermList named = {0};
    for (; *bounds; bounds += 2) {
        term_list_push(parser->store, isupper(name) ? &named : ranges,
                       term_range(parser->store, (uint32_t)bounds[0], (uint32_t)bounds[1]));
    }
    if (isupper(name)) {
        add_complement(parser->store, named, ranges);
    }
    return STATUS_OK;
}

// A character or a named class; between brackets, also a range.
static Status add_class_member(Parser *parser, bool in_brackets, TermList *ranges) {
    bool escaped = take(parser, '\\');
    if (at_end(parser)) {
        return refuse(parser, in_brackets ? "expected ]" : "it ends too soon");
    }
    if (escaped && (uint8_t)((parser->text.data[parser->at] | 0x20) - 'a') < 26) {
        return add_named_class(parser, ranges);
    }
    uint32_t low = utf8_next(parser->text, &parser->at);
    uint32_t high = low;
    Str rest = str_slice(parser->text, parser->at, parser->text.length);
    if (in_brackets && rest.length > 2 && rest.data[0] == '-' && rest.data[1] != ']') {
        parser->at += rest.data[1] == '\\' ? 2 : 1;
        high = utf8_next(parser->text, &parser->at);
    }
    if (low > high) {
        return refuse(parser, "the range runs backwards");
    }
    term_list_push(parser->store, ranges, term_range(parser->store, low, high));
    return STATUS_OK;
}

static Status parse_class(Parser *parser, const Term **term) {
    bool in_brackets = take(parser, '[');
    bool negated = in_brackets && take(parser, '^');
    TermList ranges = {0};
    do {
        TRY(add_class_member(parser, in_brackets, &ranges));
    } while (in_brackets && !take(parser, ']'));
    if (negated) {
        TermList listed = ranges;
        ranges = (TermList){0};
        add_complement(parser->store, listed, &ranges);
    }
    *term = term_join(parser->store, TERM_OR, ranges.items, ranges.count);
    return STATUS_OK;
}

// ---- Numeric intervals

static Status parse_number(Parser *parser, uint32_t *number) {
    size_t start = parser->at;
    uint64_t value = 0;
    while (next_is(parser, "0123456789") && parser->at - start <= MAX_NUMBER_DIGITS) {
        value = value * 10 + (uint64_t)(parser->text.data[parser->at++] - '0');
    }
    *number = (uint32_t)value;
    bool fits = parser->at > start && parser->at - start <= MAX_NUMBER_DIGITS && value <= INT32_MAX;
    return fits ? STATUS_OK : refuse(parser, "expected a number below 2147483648");
}

// The numbers from `low` to `high`, written with as many digits as `unit`, a power of ten, has.
static const Term *digits_between(TermStore *store, uint64_t low, uint64_t high, uint64_t unit) {
    if (unit == 0) {
        return store->empty;
    }
    const Term *choices[3];
    size_t count = 0;
    while (low <= high) {
        // A partial block of `unit` numbers, or all the whole ones that follow.
        bool whole = low % unit == 0 && high - low + 1 >= unit;
        uint64_t last =
            whole ? (high + 1) / unit * unit - 1 : MIN(high, low / unit * unit + unit - 1);
        const Term *first_digit =
            term_range(store, '0' + (uint32_t)(low / unit), '0' + (uint32_t)(last / unit));
        choices[count++] = term_concat(store, first_digit,
                                       digits_between(store, low % unit, last % unit, unit / 10));
        low = last + 1;
    }
    return term_join(store, TERM_OR, choices, count);
}

// Bounds of one width ask for that width; otherwise any number of leading zeros will do.
static Status parse_interval(Parser *parser, const Term **term) {
    TermStore *store = parser->store;
    uint32_t bounds[2];
    size_t widths[2];
    for (size_t i = 0; i < 2; i++) {
        size_t start = parser->at;
        TRY(parse_number(parser, &bounds[i]));
        widths[i] = parser->at - start;
        if (!take(parser, "->"[i])) {
            return refuse(parser, "expected an interval such as <1-100>");
        }
    }
    uint64_t low = MIN(bounds[0], bounds[1]);
    uint64_t high = MAX(bounds[0], bounds[1]);
    bool fixed = widths[0] == widths[1];
    TermList choices = {0};
    uint64_t unit = 1;
    for (size_t width = 1; width <= MAX(widths[0], widths[1]); width++, unit *= 10) {
        if (!fixed || width == widths[0]) {
            term_list_push(store, &choices,
                           digits_between(store, low, MIN(high, unit * 10 - 1), unit));
        }
    }
    const Term *zeros =
        term_repeat(store, term_range(store, '0', '0'), 0, fixed ? 0 : REPEAT_UNBOUNDED);
    *term = term_concat(store, zeros, term_join(store, TERM_OR, choices.items, choices.count));
    return STATUS_OK;
}

// ---- Expressions

static Status parse_joined(Parser *parser, TermKind kind, const Term **term);

static Status deepen(Parser *parser) {
    return ++parser->depth > MAX_NESTING ? refuse(parser, "it nests more than 100 deep")
                                         : STATUS_OK;
}

static Status parse_quoted(Parser *parser, const Term **term) {
    TermList characters = {0};
    while (!take(parser, '"')) {
        if (at_end(parser)) {
            return refuse(parser, "expected a closing quote");
        }
        term_list_push(parser->store, &characters, take_character(parser));
    }
    *term = term_join(parser->store, TERM_CONCAT, characters.items, characters.count);
    return STATUS_OK;
}

static Status parse_group(Parser *parser, const Term **term) {
    *term = parser->store->empty;
    if (!next_is(parser, ")")) {
        TRY(parse_joined(parser, TERM_OR, term));
    }
    return take(parser, ')') ? STATUS_OK : refuse(parser, "expected )");
}

static Status parse_atom(Parser *parser, const Term **term) {
    TermStore *store = parser->store;
    TRY(deepen(parser));
    if (take(parser, '~')) {
        TRY(parse_atom(parser, term));
        *term = term_not(store, *term);
    } else if (take(parser, '.')) {
        *term = store->any_character;
    } else if (take(parser, '#')) {
        *term = store->nothing;
    } else if (take(parser, '@')) {
        *term = store->anything;
    } else if (take(parser, '"')) {
        return parse_quoted(parser, term);
    } else if (take(parser, '(')) {
        return parse_group(parser, term);
    } else if (take(parser, '<')) {
        return parse_interval(parser, term);
    } else {
        return parse_class(parser, term);
    }
    return STATUS_OK;
}

static Status parse_counts(Parser *parser, uint32_t *least, uint32_t *most) {
    char symbol = parser->text.data[parser->at++];
    if (symbol != '{') {
        *least = symbol == '+';
        *most = symbol == '?' ? 1 : REPEAT_UNBOUNDED;
        return STATUS_OK;
    }
    TRY(parse_number(parser, least));
    *most = take(parser, ',') ? REPEAT_UNBOUNDED : *least;
    if (*most == REPEAT_UNBOUNDED && !next_is(parser, "}")) {
        TRY(parse_number(parser, most));
    }
    if (*least > *most) {
        return refuse(parser, "the counts run backwards");
    }
    return take(parser, '}') ? STATUS_OK : refuse(parser, "expected }");
}

static Status parse_repeated(Parser *parser, const Term **term) {
    unsigned depth = parser->depth;
    TRY(parse_atom(parser, term));
    while (next_is(parser, "?*+{")) {
        uint32_t least;
        uint32_t most;
        TRY(deepen(parser));
        TRY(parse_counts(parser, &least, &most));
        *term = term_repeat(parser->store, *term, least, most);
    }
    parser->depth = depth;
    return STATUS_OK;
}

// A union of intersections of concatenations.
static Status parse_joined(Parser *parser, TermKind kind, const Term **term) {
    TermList parts = {0};
    do {
        const Term *part;
        TRY(kind == TERM_CONCAT
                ? parse_repeated(parser, &part)
                : parse_joined(parser, kind == TERM_OR ? TERM_AND : TERM_CONCAT, &part));
        term_list_push(parser->store, &parts, part);
    } while (kind == TERM_CONCAT ? !at_end(parser) && !next_is(parser, ")|&")
                                 : take(parser, kind == TERM_OR ? '|' : '&'));
    *term = term_join(parser->store, kind, parts.items, parts.count);
    return parser->store->status;
}

Status parse_lucene(TermStore *store, Str pattern, Span place, const Term **term, Error *error) {
    Parser parser = {.store = store, .text = pattern, .place = place, .error = error};
    *term = store->empty;
    if (pattern.length) {
        TRY(parse_joined(&parser, TERM_OR, term));
    }
    return take(&parser, ')') ? refuse(&parser, "this ) closes nothing") : STATUS_OK;
}
