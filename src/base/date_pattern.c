// Compiles date patterns into pieces.
#include "base/date_pattern.h"

#include <ctype.h>

#include "base/number.h"

enum {
    MAX_PATTERN_BYTES = 1024,
    MAX_DIGITS = 18,
    MAX_OPTIONAL_DEPTH = 16,
};

// Each may also have "strict_" before it, and then its numbers must have all their digits.
static const struct {
    const char *name;
    const char *pattern;
} named_formats[] = {
    {"date_optional_time", "uuuu[-MM[-dd]]['T'HH[:mm[:ss[.SSS]]][XXX]]"},
    {"date_optional_time_nanos", "uuuu[-MM[-dd]]['T'HH[:mm[:ss[.SSS]]][XXX]]"},
    {"iso8601", "uuuu[-MM[-dd]]['T'HH[:mm[:ss[.SSS]]][XXX]]"},
    {"rfc3339_lenient", "uuuu[-MM[-dd]]['T'HH:mm[:ss[.SSS]]XXX]"},
    {"basic_date", "uuuuMMdd"},
    {"basic_date_time", "uuuuMMdd'T'HHmmss.SSSXXX"},
    {"basic_date_time_no_millis", "uuuuMMdd'T'HHmmssXXX"},
    {"basic_ordinal_date", "uuuuDDD"},
    {"basic_ordinal_date_time", "uuuuDDD'T'HHmmss.SSSXXX"},
    {"basic_ordinal_date_time_no_millis", "uuuuDDD'T'HHmmssXXX"},
    {"basic_time", "HHmmss.SSSXXX"},
    {"basic_time_no_millis", "HHmmssXXX"},
    {"basic_t_time", "'T'HHmmss.SSSXXX"},
    {"basic_t_time_no_millis", "'T'HHmmssXXX"},
    {"basic_week_date", "YYYY'W'wwe"},
    {"basic_week_date_time", "YYYY'W'wwe'T'HHmmss.SSSXXX"},
    {"basic_week_date_time_no_millis", "YYYY'W'wwe'T'HHmmssXXX"},
    {"date", "uuuu-MM-dd"},
    {"date_hour", "uuuu-MM-dd'T'HH"},
    {"date_hour_minute", "uuuu-MM-dd'T'HH:mm"},
    {"date_hour_minute_second", "uuuu-MM-dd'T'HH:mm:ss"},
    {"date_hour_minute_second_fraction", "uuuu-MM-dd'T'HH:mm:ss.SSS"},
    {"date_hour_minute_second_millis", "uuuu-MM-dd'T'HH:mm:ss.SSS"},
    {"date_time", "uuuu-MM-dd'T'HH:mm:ss[.SSS]XXX"},
    {"date_time_no_millis", "uuuu-MM-dd'T'HH:mm:ssXXX"},
    {"hour", "HH"},
    {"hour_minute", "HH:mm"},
    {"hour_minute_second", "HH:mm:ss"},
    {"hour_minute_second_fraction", "HH:mm:ss.SSS"},
    {"hour_minute_second_millis", "HH:mm:ss.SSS"},
    {"ordinal_date", "uuuu-DDD"},
    {"ordinal_date_time", "uuuu-DDD'T'HH:mm:ss[.SSS]XXX"},
    {"ordinal_date_time_no_millis", "uuuu-DDD'T'HH:mm:ssXXX"},
    {"time", "HH:mm:ss.SSSXXX"},
    {"time_no_millis", "HH:mm:ssXXX"},
    {"t_time", "'T'HH:mm:ss.SSSXXX"},
    {"t_time_no_millis", "'T'HH:mm:ssXXX"},
    {"week_date", "YYYY-'W'ww-e"},
    {"week_date_time", "YYYY-'W'ww-e'T'HH:mm:ss.SSSXXX"},
    {"week_date_time_no_millis", "YYYY-'W'ww-e'T'HH:mm:ssXXX"},
    {"weekyear", "YYYY"},
    {"weekyear_week", "YYYY-'W'ww"},
    {"weekyear_week_day", "YYYY-'W'ww-e"},
    {"year", "uuuu"},
    {"year_month", "uuuu-MM"},
    {"year_month_day", "uuuu-MM-dd"},
};

// A letter is a number up to `digits` repeats, and then a word if it has a list.
typedef struct {
    char letter;
    DateField field;
    uint8_t digits;
    bool has_words;
    WordList list;
} FieldLetter;

static const FieldLetter field_letters[] = {
    {'G', FIELD_ERA, 0, true, WORDS_ERAS},
    {'u', FIELD_YEAR, .digits = MAX_DIGITS},
    {'y', FIELD_YEAR_OF_ERA, .digits = MAX_DIGITS},
    {'Y', FIELD_WEEK_BASED_YEAR, .digits = MAX_DIGITS},
    {'Q', FIELD_QUARTER_OF_YEAR, 2, true, WORDS_QUARTERS},
    {'q', FIELD_QUARTER_OF_YEAR, 2, true, WORDS_QUARTERS},
    {'M', FIELD_MONTH_OF_YEAR, 2, true, WORDS_MONTHS},
    {'L', FIELD_MONTH_OF_YEAR, 2, true, WORDS_MONTHS_ALONE},
    {'w', FIELD_WEEK_OF_WEEK_BASED_YEAR, .digits = 2},
    {'W', FIELD_WEEK_OF_MONTH, .digits = 1},
    {'F', FIELD_ALIGNED_WEEK_OF_MONTH, .digits = 1},
    {'D', FIELD_DAY_OF_YEAR, .digits = 3},
    {'d', FIELD_DAY_OF_MONTH, .digits = 2},
    {'E', FIELD_DAY_OF_WEEK, 0, true, WORDS_WEEKDAYS},
    {'e', FIELD_LOCAL_DAY_OF_WEEK, 2, true, WORDS_WEEKDAYS},
    {'c', FIELD_LOCAL_DAY_OF_WEEK, 1, true, WORDS_WEEKDAYS},
    {'a', FIELD_AMPM_OF_DAY, 0, true, WORDS_DAY_HALVES},
    {'H', FIELD_HOUR_OF_DAY, .digits = 2},
    {'k', FIELD_CLOCK_HOUR_OF_DAY, .digits = 2},
    {'K', FIELD_HOUR_OF_AMPM, .digits = 2},
    {'h', FIELD_CLOCK_HOUR_OF_AMPM, .digits = 2},
    {'m', FIELD_MINUTE_OF_HOUR, .digits = 2},
    {'s', FIELD_SECOND_OF_MINUTE, .digits = 2},
    {'A', FIELD_MILLI_OF_DAY, .digits = MAX_DIGITS},
    {'n', FIELD_NANO_OF_SECOND, .digits = MAX_DIGITS},
    {'N', FIELD_NANO_OF_DAY, .digits = MAX_DIGITS},
};

static bool field_piece(const FieldLetter *known, uint8_t count, const DateLocale *locale,
                        PatternPiece *piece) {
    *piece = (PatternPiece){.field = known->field, .least = count, .shortest = count};
    if (count <= known->digits) {
        bool is_year = strchr("uyY", known->letter) != NULL;
        bool fixed = known->digits == 1 || (count > 1 && count == known->digits);
        piece->kind = is_year && count == 2 ? PIECE_SHORT_YEAR : PIECE_NUMBER;
        piece->longest = fixed || piece->kind == PIECE_SHORT_YEAR ? count : MAX_DIGITS;
        return true;
    }
    if (!known->has_words || count > (known->list == WORDS_DAY_HALVES ? 1 : 5)) {
        return false;
    }
    piece->kind = PIECE_WORD;
    piece->field = known->list == WORDS_WEEKDAYS ? FIELD_DAY_OF_WEEK : known->field;
    piece->words = locale->words[known->list][MAX(count, 3) - 3];
    return true;
}

static bool letter_piece(char letter, uint8_t count, const DateLocale *locale,
                         PatternPiece *piece) {
    for (size_t i = 0; i < COUNT_OF(field_letters); i++) {
        if (field_letters[i].letter == letter) {
            return field_piece(&field_letters[i], count, locale, piece);
        }
    }
    *piece = (PatternPiece){.kind = PIECE_OFFSET, .field = FIELD_OFFSET_SECONDS, .least = count};
    switch (letter) {
    case 'S':
        *piece = (PatternPiece){PIECE_FRACTION, FIELD_NANO_OF_SECOND, count, count,
                                count,          .longest = count};
        return count <= 9;
    case 'X':
    case 'x':
        piece->text = letter == 'X' ? "Z" : NULL;
        return count <= 5;
    case 'Z':
        piece->kind = count == 4 ? PIECE_GMT_OFFSET : PIECE_OFFSET;
        piece->least = count < 4 ? 2 : count;
        piece->text = count == 5 ? "Z" : NULL;
        return count <= 5;
    case 'O':
        piece->kind = PIECE_GMT_OFFSET;
        return count == 1 || count == 4;
    case 'V':
        piece->kind = PIECE_ZONE_NAME;
        return count == 2;
    case 'z':
        piece->kind = count < 4 ? PIECE_ZONE_ABBREVIATION : PIECE_ZONE_NAME;
        return count <= 4;
    default:
        return false;
    }
}

typedef struct {
    Str text;
    size_t next;
    const DateLocale *locale;
    Arena *arena;
    Error *error;
    DatePattern *pattern;
} Compiler;

static Status reject(const Compiler *compiler, const char *problem, Str part) {
    return FAIL(compiler->error, STATUS_BAD_QUERY, "bad date pattern [%.*s]: %s [%.*s]",
                STR_ARGS(compiler->text), problem, STR_ARGS(part));
}

static Status add_literal(Compiler *compiler, size_t start, size_t end) {
    PatternPiece piece = {.kind = PIECE_LITERAL,
                          .field = FIELD_ERA,
                          .text = compiler->text.data + start,
                          .length = (uint32_t)(end - start)};
    return LIST_PUSH(compiler->arena, &compiler->pattern->pieces, piece);
}

// Two quotes in a row stand for one, inside quotes or out.
static Status add_quoted(Compiler *compiler) {
    Str text = compiler->text;
    size_t opening = compiler->next;
    for (size_t start = opening + 1;;) {
        const char *quote = memchr(text.data + start, '\'', text.length - start);
        if (!quote) {
            return reject(compiler, "no quote closes", str_slice(text, opening, text.length));
        }
        size_t end = (size_t)(quote - text.data);
        bool doubled = end + 1 < text.length && quote[1] == '\'';
        TRY(add_literal(compiler, start, end + (doubled || end == opening + 1)));
        if (!doubled) {
            compiler->next = end + 1;
            return STATUS_OK;
        }
        start = end + 2;
    }
}

static Str take_run(Compiler *compiler) {
    Str text = compiler->text;
    size_t start = compiler->next;
    while (compiler->next < text.length && text.data[compiler->next] == text.data[start]) {
        compiler->next++;
    }
    return str_slice(text, start, compiler->next);
}

static Status add_letters(Compiler *compiler) {
    Str run = take_run(compiler);
    size_t padding = 0;
    if (run.data[0] == 'p' && compiler->next < compiler->text.length) {
        padding = run.length;
        run = take_run(compiler);
    }
    PatternPiece piece;
    if (MAX(run.length, padding) > MAX_DIGITS ||
        !letter_piece(run.data[0], (uint8_t)run.length, compiler->locale, &piece)) {
        return reject(compiler, "no field is written", run);
    }
    piece.padding = (uint8_t)padding;
    return LIST_PUSH(compiler->arena, &compiler->pattern->pieces, piece);
}

static Status add_pieces(Compiler *compiler, int depth) {
    Str text = compiler->text;
    DatePattern *pattern = compiler->pattern;
    while (compiler->next < text.length) {
        size_t at = compiler->next;
        char c = text.data[at];
        if (c == '\'' || isalpha((unsigned char)c)) {
            TRY(c == '\'' ? add_quoted(compiler) : add_letters(compiler));
            continue;
        }
        compiler->next++;
        if (c == ']' && depth > 0) {
            break;
        }
        if (c == '[' && depth < MAX_OPTIONAL_DEPTH) {
            size_t index = pattern->pieces.count;
            TRY(LIST_PUSH(compiler->arena, &pattern->pieces,
                          (PatternPiece){.kind = PIECE_OPTIONAL, .field = FIELD_ERA}));
            TRY(add_pieces(compiler, depth + 1));
            pattern->pieces.items[index].length = (uint32_t)(pattern->pieces.count - index - 1);
        } else if (c && strchr("[]{}#", c)) {
            return reject(compiler, "quotes are needed around", str_slice(text, at, at + 1));
        } else {
            TRY(add_literal(compiler, at, at + 1));
        }
    }
    return STATUS_OK;
}

static bool is_digits(const PatternPiece *piece) {
    return piece->kind >= PIECE_NUMBER && piece->kind <= PIECE_FRACTION;
}

// Named formats read more than they write.
static void loosen(DatePattern *pattern, Str name, bool strict) {
    bool basic = str_starts_with(name, STR("basic_"));
    bool fine = str_ends_with(name, STR("_nanos")) || str_ends_with(name, STR("_fraction"));
    pattern->weeks = ISO_WEEKS;
    pattern->is_iso = str_starts_with(name, STR("date_optional_time")) || str_is(name, "iso8601");
    for (size_t i = 0; i < pattern->pieces.count; i++) {
        PatternPiece *piece = &pattern->pieces.items[i];
        if (piece->kind == PIECE_FRACTION) {
            piece->shortest = 1;
            piece->longest = 9;
            piece->most = fine ? 9 : 3;
        } else if (piece->field == FIELD_LOCAL_DAY_OF_WEEK) {
            piece->longest = 1;
        } else if (piece->kind == PIECE_NUMBER && !strict && !basic) {
            piece->shortest = 1;
        }
    }
}

static void measure(DatePattern *pattern) {
    pattern->steady = UNIT_YEAR;
    pattern->most_bytes = NUMBER_TEXT_MAX + MAX_FORM_BYTES;
    unsigned reserved = 0;
    for (size_t i = pattern->pieces.count; i-- > 0;) {
        PatternPiece *piece = &pattern->pieces.items[i];
        piece->reserved = piece->shortest < piece->longest ? (uint8_t)MIN(reserved, UINT8_MAX) : 0;
        reserved =
            is_digits(piece) && piece->shortest == piece->longest ? reserved + piece->longest : 0;
        bool in_millis = piece->kind == PIECE_FRACTION && piece->most <= 3;
        pattern->steady =
            MIN(pattern->steady, in_millis ? UNIT_MILLISECOND : date_fields[piece->field].steady);
        pattern->most_bytes += piece->kind == PIECE_LITERAL ? piece->length : MAX_WORD_BYTES;
    }
}

// The digits of a piece that always reads and writes as many, years past 9999 aside; else 0.
static uint8_t blank_width(const PatternPiece *piece) {
    bool is_year = piece->field == FIELD_YEAR || piece->field == FIELD_YEAR_OF_ERA;
    if (piece->kind == PIECE_NUMBER && is_year) {
        return piece->least == 4 ? 4 : 0;
    }
    uint8_t width = piece->kind == PIECE_NUMBER ? 2 : piece->kind == PIECE_FRACTION ? 3 : 0;
    return piece->shortest == width && piece->longest == width ? width : 0;
}

static void draw_form(DatePattern *pattern) {
    DateForm *form = &pattern->form;
    for (; form->piece_count < pattern->pieces.count; form->piece_count++) {
        const PatternPiece *piece = &pattern->pieces.items[form->piece_count];
        size_t width = piece->kind == PIECE_LITERAL ? piece->length : blank_width(piece);
        if (width == 0 || piece->padding || form->length + width > MAX_FORM_BYTES ||
            form->blank_count == MAX_FORM_BLANKS || form->fields >> piece->field & 1) {
            return;
        }
        if (piece->kind == PIECE_LITERAL) {
            memcpy(form->text + form->length, piece->text, width);
        } else {
            memset(form->is_blank + form->length, UINT8_MAX, width);
            form->fields |= (uint64_t)1 << piece->field;
            form->blanks[form->blank_count++] =
                (FormBlank){piece->field, (uint8_t)form->length, (uint8_t)width};
        }
        form->length += width;
    }
}

static Status compile_alternative(Compiler *compiler) {
    DatePattern *pattern = compiler->pattern;
    Str name = compiler->text;
    pattern->weeks = compiler->locale->weeks;
    if (str_equal(name, STR("epoch_millis")) || str_equal(name, STR("epoch_second"))) {
        PatternPiece piece = {.kind = PIECE_EPOCH,
                              .field = FIELD_NANO_OF_SECOND,
                              .length = str_equal(name, STR("epoch_millis")) ? 3 : 0};
        return LIST_PUSH(compiler->arena, &pattern->pieces, piece);
    }
    bool strict = str_starts_with(name, STR("strict_"));
    name = str_slice(name, strict ? STR("strict_").length : 0, name.length);
    for (size_t i = 0; i < COUNT_OF(named_formats); i++) {
        if (str_equal(name, str_from(named_formats[i].name))) {
            compiler->text = str_from(named_formats[i].pattern);
            TRY(add_pieces(compiler, 0));
            loosen(pattern, name, strict);
            return STATUS_OK;
        }
    }
    return compiler->text.length
               ? add_pieces(compiler, 0)
               : FAIL(compiler->error, STATUS_BAD_QUERY, "a date pattern is empty");
}

Status date_pattern_compile(Str text, const DateLocale *locale, Arena *arena,
                            const DatePattern **pattern, Error *error) {
    if (text.length > MAX_PATTERN_BYTES) {
        return FAIL(error, STATUS_BAD_QUERY, "a date pattern has over %d bytes", MAX_PATTERN_BYTES);
    }
    TRY(arena_copy_str(arena, text, &text));
    DatePattern *first;
    for (DatePattern **link = &first;; link = &(*link)->next) {
        const char *bars = memmem(text.data, text.length, "||", 2);
        size_t end = bars ? (size_t)(bars - text.data) : text.length;
        TRY_ALLOC(*link = ARENA_NEW(arena, DatePattern));
        Compiler compiler = {str_slice(text, 0, end), 0, locale, arena, error, *link};
        TRY(compile_alternative(&compiler));
        measure(*link);
        draw_form(*link);
        (*link)->text = text;
        if (!bars) {
            *pattern = first;
            return STATUS_OK;
        }
        text = str_slice(text, end + 2, text.length);
    }
}
