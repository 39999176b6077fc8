// The vectorized passes over a table: one to index its separators, and a lighter one to split it.
#include "formats/csv/structure.h"

#include "common/text/byte_mask.h"
#include "formats/csv/field.h"

enum {
    FIRST_SEPARATORS = 2048,
    SEPARATORS_PER_ROUND = 8,
    LEAST_LONGEST_RECORD = 64 << 20,
    GUESSING_WINDOW = 4 << 10,
};

// ---- One chunk

// The bytes that matter, and what one chunk tells the next.
typedef struct {
    char delimiter;
    char newline;
    char quote;
    bool spaces_may_precede_quotes;
    uint64_t doubts_quoted_newlines; // all ones or none
    unsigned special_count;
    char specials[3]; // wherever they are, they make a record irregular

    uint64_t in_quotes;   // all ones or none
    uint64_t may_open;    // 1 or 0
    uint64_t just_closed; // 1 or 0
    uint64_t doubled;     // not 0 once a quote has been doubled
} Lexer;

typedef struct {
    uint64_t separators;
    uint64_t newlines;
    uint64_t irregular;
} Masks;

static Lexer lexer_at_record(const Dialect *dialect) {
    Lexer lexer = {.delimiter = dialect->delimiter,
                   .newline = dialect->newline,
                   .quote = dialect->quote,
                   .doubts_quoted_newlines = dialect->quotes_are_optional ? UINT64_MAX : 0,
                   .spaces_may_precede_quotes = dialect->skips_leading_spaces,
                   .may_open = 1};
    if (dialect->escape) {
        lexer.specials[lexer.special_count++] = dialect->escape;
    }
    if (dialect->comment.length) {
        lexer.specials[lexer.special_count++] = dialect->comment.data[0];
    }
    if (dialect->has_brackets) {
        lexer.specials[lexer.special_count++] = '[';
    }
    return lexer;
}

// The opening quotes that are not at the start of a field, nor the second of a pair.
static ALWAYS_INLINE uint64_t stray_quotes(const Lexer *lexer, uint64_t quotes, uint64_t inside,
                                           uint64_t separators) {
    return quotes & inside & ~(((separators | quotes) & ~inside) << 1 | lexer->may_open);
}

static ALWAYS_INLINE void apply_markup(Lexer *lexer, const char *chunk, Masks *masks, bool avx2) {
    uint64_t quotes = lexer->quote ? chunk_mask(chunk, lexer->quote, avx2) : 0;
    uint64_t inside = prefix_parity(quotes, avx2) ^ lexer->in_quotes;
    uint64_t strays;
    // The first stray quote is text, as in 5" disk, which changes the parity from there on.
    while (UNLIKELY(strays = stray_quotes(lexer, quotes, inside, masks->separators)) &&
           !lexer->spaces_may_precede_quotes) {
        quotes ^= strays & (0 - strays);
        inside ^= strays | (0 - strays);
    }
    uint64_t doubted = masks->newlines & inside & lexer->doubts_quoted_newlines;
    masks->separators &= ~inside;
    masks->newlines &= ~inside;

    uint64_t closing = quotes & ~inside;
    uint64_t after_closing = closing << 1 | lexer->just_closed;
    uint64_t unexplained = after_closing & ~(masks->separators | quotes);
    if (unexplained) {
        unexplained &= ~(chunk_mask(chunk, '\r', avx2) & chunk_mask(chunk + 1, '\n', avx2));
    }
    masks->irregular = strays | doubted | unexplained;
    for (unsigned i = 0; UNLIKELY(i < lexer->special_count); i++) {
        masks->irregular |= chunk_mask(chunk, lexer->specials[i], avx2);
    }
    lexer->doubled |= after_closing & quotes;
    lexer->in_quotes = spread_last_bit(inside);
    lexer->may_open = (masks->separators | closing) >> 63;
    lexer->just_closed = closing >> 63;
}

// The masks end at the first irregular byte. The end of the text counts as one.
static ALWAYS_INLINE Masks lex_chunk(Lexer *lexer, Str text, size_t at, bool has_markup,
                                     bool avx2) {
    const char *chunk = text.data + at;
    Masks masks = {.newlines = chunk_mask(chunk, lexer->newline, avx2)};
    masks.separators = masks.newlines | chunk_mask(chunk, lexer->delimiter, avx2);
    if (has_markup) {
        apply_markup(lexer, chunk, &masks, avx2);
    }
    if (UNLIKELY(masks.irregular || text.length - at <= CHUNK_BYTES)) {
        uint64_t regular = low_bits(MIN(first_bit(masks.irregular), text.length - at));
        return (Masks){masks.separators & regular, masks.newlines & regular, 1};
    }
    return masks;
}

bool csv_has_markup(const Dialect *dialect, Str text) {
    Lexer lexer = lexer_at_record(dialect);
    bool found = lexer.quote && memchr(text.data, lexer.quote, text.length);
    for (unsigned i = 0; i < lexer.special_count && !found; i++) {
        found = memchr(text.data, lexer.specials[i], text.length);
    }
    return found;
}

// ---- Indexing

static NO_INLINE Status separators_grow(Separators *separators) {
    uint32_t capacity = MAX(separators->capacity * 2, (uint32_t)FIRST_SEPARATORS);
    uint32_t *positions;
    TRY_ALLOC(capacity > separators->capacity);
    TRY_ALLOC(positions = memory_resize(separators->budget, separators->positions,
                                        capacity * sizeof *positions));
    separators->positions = positions;
    separators->capacity = capacity;
    return STATUS_OK;
}

Status separators_push(Separators *separators, size_t position) {
    if (separators->count == separators->capacity) {
        TRY(separators_grow(separators));
    }
    separators->positions[separators->count++] = (uint32_t)position;
    return STATUS_OK;
}

// Writes whole rounds, so that the loop seldom depends on how many bits there are. The stores are
// volatile because the compiler would otherwise gather them into vectors, which is slower.
static ALWAYS_INLINE void write_positions(volatile uint32_t *positions, uint64_t mask, size_t at,
                                          bool avx2) {
    do {
        for (int i = 0; i < SEPARATORS_PER_ROUND; i++) {
            *positions++ = (uint32_t)at + trailing_zeros(mask, avx2);
            mask &= mask - 1;
        }
    } while (mask);
}

// Likewise two at a time. Returns the new end of the list.
static ALWAYS_INLINE uint32_t *write_newlines(uint32_t *newlines, Masks masks, uint32_t first) {
    uint32_t *end = newlines + count_bits(masks.newlines);
    do {
        for (int i = 0; i < 2; i++) {
            uint64_t below = ~masks.newlines & (masks.newlines - 1);
            *newlines++ = first + count_bits(masks.separators & below);
            masks.newlines &= masks.newlines - 1;
        }
    } while (masks.newlines);
    return end;
}

static ALWAYS_INLINE Status index_run(const Dialect *dialect, Str text, size_t at, uint32_t most,
                                      Separators *separators, RecordRun *run, bool has_markup,
                                      bool avx2) {
    Lexer lexer = lexer_at_record(dialect);
    uint32_t *newlines = run->newlines;
    uint32_t *positions = separators->positions;
    uint32_t count = separators->count;
    uint32_t capacity = separators->capacity;
    for (;; at += CHUNK_BYTES) {
        if (UNLIKELY(count + CHUNK_BYTES > capacity)) {
            TRY(separators_grow(separators));
            positions = separators->positions;
            capacity = separators->capacity;
        }
        Masks masks = lex_chunk(&lexer, text, at, has_markup, avx2);
        write_positions(positions + count, masks.separators, at, avx2);
        newlines = write_newlines(newlines, masks, count);
        count += count_bits(masks.separators);
        if (UNLIKELY(masks.irregular || newlines >= run->newlines + most)) {
            break;
        }
    }
    run->count = MIN((uint32_t)(newlines - run->newlines), most);
    run->has_doubled_quotes = lexer.doubled != 0;
    if (run->count) {
        separators->count = run->newlines[run->count - 1] + 1;
    }
    return STATUS_OK;
}

SCANNER_AVX2 static Status index_run_avx2(const Dialect *dialect, Str text, size_t position,
                                          bool has_markup, uint32_t most, Separators *separators,
                                          RecordRun *run) {
    return has_markup ? index_run(dialect, text, position, most, separators, run, true, true)
                      : index_run(dialect, text, position, most, separators, run, false, true);
}

Status csv_index_run(const Dialect *dialect, Str text, size_t position, bool has_markup,
                     uint32_t most, Separators *separators, RecordRun *run) {
    if (cpu_has_avx2()) {
        return index_run_avx2(dialect, text, position, has_markup, most, separators, run);
    }
    return index_run(dialect, text, position, most, separators, run, has_markup, false);
}

// ---- Splitting

// Passes regular records from `record` on, up to the first at or after `least`.
static ALWAYS_INLINE size_t pass_regular(const Dialect *dialect, Str text, size_t record,
                                         size_t least, bool avx2) {
    Lexer lexer = lexer_at_record(dialect);
    for (size_t at = record;; at += CHUNK_BYTES) {
        Masks masks = lex_chunk(&lexer, text, at, true, avx2);
        if (UNLIKELY(at + CHUNK_BYTES >= least)) {
            uint64_t late = masks.newlines & ~low_bits(least > at ? least - at - 1 : 0);
            if (late) {
                return at + first_bit(late) + 1;
            }
        }
        size_t after_last = at + CHUNK_BYTES - (size_t)__builtin_clzll(masks.newlines | 1);
        record = masks.newlines ? after_last : record;
        if (UNLIKELY(masks.irregular)) {
            return record;
        }
    }
}

SCANNER_AVX2 static size_t pass_regular_avx2(const Dialect *dialect, Str text, size_t record,
                                             size_t least) {
    return pass_regular(dialect, text, record, least, true);
}

static size_t pass_irregular(const Dialect *dialect, Str text, size_t record) {
    FieldCursor cursor = {
        .dialect = dialect, .at = text.data + record, .limit = text.data + text.length};
    const char *past_comment = csv_skip_comment(dialect, cursor.at, cursor.limit);
    if (past_comment != cursor.at) {
        return past_comment ? (size_t)(past_comment - text.data) : NO_BOUNDARY;
    }
    for (CsvField field; csv_next_field(&cursor, &field);) {
    }
    return cursor.ran_out ? NO_BOUNDARY : (size_t)(cursor.at - text.data);
}

static size_t find_record(const Splitter *splitter, Str text, size_t least) {
    const Dialect *dialect = ((const CsvSplitter *)splitter)->dialect;
    size_t line = find_line(splitter, text, least);
    if (line == NO_BOUNDARY || !csv_has_markup(dialect, str_slice(text, 0, line))) {
        return line;
    }
    size_t record = 0;
    while (record < least) {
        record = cpu_has_avx2() ? pass_regular_avx2(dialect, text, record, least)
                                : pass_regular(dialect, text, record, least, false);
        if (record < least) {
            record = pass_irregular(dialect, text, record);
        }
    }
    return record;
}

static bool borders_quote(const Dialect *dialect, char byte) {
    return byte == dialect->delimiter || byte == dialect->quote || byte == '\n' || byte == '\r';
}

// A quote with plain text on one side only shows whether it opens or closes, and so whether the
// text begins inside quotes.
static bool begins_in_quotes(const Dialect *dialect, Str text) {
    bool odd = text.data[0] == dialect->quote;
    const char *limit = text.data + MIN(text.length - 1, (size_t)GUESSING_WINDOW);
    for (const char *at = text.data + 1;
         at < limit && (at = memchr(at, dialect->quote, (size_t)(limit - at))); at++) {
        bool text_before = !borders_quote(dialect, at[-1]);
        if (text_before == borders_quote(dialect, at[1])) {
            return text_before != odd;
        }
        odd = !odd;
    }
    return false;
}

static size_t guess_record(const Splitter *splitter, Str text) {
    const Dialect *dialect = ((const CsvSplitter *)splitter)->dialect;
    if (!dialect->quote) {
        return find_line(splitter, text, 1);
    }
    bool in_quotes = begins_in_quotes(dialect, text);
    for (size_t at = 0; at < text.length; at++) {
        in_quotes ^= text.data[at] == dialect->quote;
        if (text.data[at] == dialect->newline && !in_quotes) {
            return at + 1;
        }
    }
    return NO_BOUNDARY;
}

CsvSplitter csv_splitter(const Dialect *dialect) {
    size_t longest = MAX(dialect->max_field_size + (1 << 20), (size_t)LEAST_LONGEST_RECORD);
    CsvSplitter self = {line_splitter(dialect->newline, longest), dialect};
    if (dialect->quote || dialect->escape) {
        self.splitter.find = find_record;
        self.splitter.guess = guess_record;
        self.splitter.guess_is_certain = false;
        self.splitter.overlong_advice =
            "; a quote may be left open, or else raise \"max_field_size\"";
    }
    return self;
}
