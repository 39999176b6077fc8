// The syntax of a field.
#include "formats/csv/field.h"

#include "common/text/byte_mask.h"

static bool is_padding(const Dialect *dialect, char byte) {
    return (byte == ' ' || byte == '\t') && byte != dialect->delimiter;
}

static bool ends_field(const Dialect *dialect, char byte) {
    return byte == dialect->delimiter || byte == dialect->newline;
}

static const char *find_separator(const Dialect *dialect, const char *at, const char *limit) {
    uint64_t delimiters = EVERY_BYTE(dialect->delimiter);
    uint64_t newlines = EVERY_BYTE(dialect->newline);
    uint64_t escapes = dialect->escape ? EVERY_BYTE(dialect->escape) : newlines;
    while (at < limit) {
        uint64_t word = load_u64(at);
        uint64_t found = word_bytes_below(word ^ delimiters, 1) |
                         word_bytes_below(word ^ newlines, 1) | word_bytes_below(word ^ escapes, 1);
        at += first_bit(found) / 8;
        if (found && (at >= limit || ends_field(dialect, *at))) {
            break;
        }
        at += found ? 2 : 0;
    }
    return MIN(at, limit);
}

// Or `limit`.
static const char *find_closing_quote(const Dialect *dialect, const char *at, const char *limit) {
    while (at < limit) {
        if (dialect->escape && *at != dialect->quote) {
            at += *at == dialect->escape && at + 1 < limit ? 2 : 1;
            continue;
        }
        at = memchr(at, dialect->quote, (size_t)(limit - at));
        if (!at || at + 1 == limit || at[1] != dialect->quote) {
            return at ? at : limit;
        }
        at += 2;
    }
    return limit;
}

static CsvField scan_quoted(const Dialect *dialect, const char *open, const char *limit) {
    const char *close = find_closing_quote(dialect, open + 1, limit);
    CsvField field = {.content = {open + 1, (size_t)(close - open - 1)}, .quoted = true};
    if (close == limit) {
        field.end = limit;
        field.fault = FIELD_UNCLOSED_QUOTE;
        return field;
    }
    const char *at = close + 1;
    while (at < limit && !ends_field(dialect, *at) && (is_padding(dialect, *at) || *at == '\r')) {
        at++;
    }
    field.end = find_separator(dialect, at, limit);
    field.fault = field.end == at ? FIELD_SOUND : FIELD_TEXT_AFTER_QUOTE;
    return field;
}

// A list may hold delimiters, but not newlines.
static const char *skip_list(const Dialect *dialect, const char *open, const char *limit) {
    for (const char *at = open + 1; at < limit && *at != dialect->newline && *at != '['; at++) {
        if (*at == ']') {
            return at;
        }
    }
    return open;
}

static CsvField scan_unquoted(const Dialect *dialect, const char *start, const char *limit) {
    bool is_list = dialect->has_brackets && start < limit && *start == '[';
    const char *end =
        find_separator(dialect, is_list ? skip_list(dialect, start, limit) : start, limit);
    bool ends_line = end == limit || *end == dialect->newline;
    const char *last = end;
    while (last > start && ((ends_line && last[-1] == '\r') ||
                            (dialect->trims_trailing_spaces && is_padding(dialect, last[-1])))) {
        last--;
    }
    return (CsvField){.content = {start, (size_t)(last - start)}, .end = end};
}

CsvField csv_scan_field(const Dialect *dialect, const char *at, const char *limit) {
    while (dialect->skips_leading_spaces && at < limit && is_padding(dialect, *at)) {
        at++;
    }
    bool opens_quote = dialect->quote && at < limit && *at == dialect->quote;
    // An optional quote that no field could close is text, however long the file goes on.
    bool is_lone = dialect->quotes_are_optional && (size_t)(limit - at) > dialect->max_field_size &&
                   opens_quote && !memchr(at + 1, dialect->quote, dialect->max_field_size);
    CsvField field = opens_quote && !is_lone ? scan_quoted(dialect, at, limit)
                                             : scan_unquoted(dialect, at, limit);
    bool ran_out = field.end == limit;
    if (field.fault && dialect->quotes_are_optional) {
        field = scan_unquoted(dialect, at, limit);
    } else if (field.fault && memchr(field.content.data, dialect->newline, field.content.length)) {
        // The lines that a bad quote would take in are more likely rows.
        field.end = scan_unquoted(dialect, at, limit).end;
        field.fault = FIELD_UNCLOSED_QUOTE;
    }
    field.ran_out = ran_out || field.end == limit;
    return field;
}

bool csv_next_field(FieldCursor *cursor, CsvField *field) {
    if (cursor->ended) {
        return false;
    }
    *field = csv_scan_field(cursor->dialect, cursor->at, cursor->limit);
    cursor->ran_out |= field->ran_out;
    cursor->ended = field->end == cursor->limit || *field->end == cursor->dialect->newline;
    cursor->at = field->end + (field->end < cursor->limit);
    return true;
}

const char *csv_skip_comment(const Dialect *dialect, const char *at, const char *limit) {
    Str rest = {at, (size_t)(limit - at)};
    if (dialect->comment.length == 0 || !str_starts_with(rest, dialect->comment)) {
        return at;
    }
    const char *newline = memchr(at, dialect->newline, rest.length);
    return newline ? newline + 1 : NULL;
}

static char escaped_character(char letter) {
    static const char characters[128] = {
        ['b'] = '\b', ['f'] = '\f', ['n'] = '\n', ['r'] = '\r', ['t'] = '\t'};
    if ((uint8_t)letter < sizeof characters && characters[(uint8_t)letter]) {
        return characters[(uint8_t)letter];
    }
    return letter;
}

Status csv_unescape(const Dialect *dialect, bool quoted, Arena *arena, Str *text) {
    if (!(quoted && memchr(text->data, dialect->quote, text->length)) &&
        !(dialect->escape && memchr(text->data, dialect->escape, text->length))) {
        return STATUS_OK;
    }
    char *bytes;
    TRY_ALLOC(bytes = arena_bytes(arena, text->length));
    size_t length = 0;
    for (size_t at = 0; at < text->length; at++) {
        char byte = text->data[at];
        if (dialect->escape && byte == dialect->escape && at + 1 < text->length) {
            byte = escaped_character(text->data[++at]);
        } else {
            at += quoted && byte == dialect->quote;
        }
        bytes[length++] = byte;
    }
    *text = (Str){bytes, length};
    return STATUS_OK;
}
