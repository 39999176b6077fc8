// Dates to and from text, by the patterns of Java's DateTimeFormatter and by Elasticsearch's named
// formats. `||` separates alternatives, of which the first is the one that writes.
#pragma once

#include "base/date_locale.h"

typedef enum {
    PIECE_LITERAL,
    PIECE_NUMBER,
    PIECE_SHORT_YEAR, // 00 to 99, for 2000 to 2099
    PIECE_FRACTION,
    PIECE_WORD,
    PIECE_OFFSET,
    PIECE_GMT_OFFSET,
    PIECE_ZONE_NAME,
    PIECE_ZONE_ABBREVIATION,
    PIECE_EPOCH,    // units since 1970
    PIECE_OPTIONAL, // of the next `length` pieces
} PieceKind;

typedef struct {
    PieceKind kind;
    DateField field;
    uint8_t least;    // digits that are written; of an offset, its pattern letters
    uint8_t most;     // digits that a fraction may write
    uint8_t shortest; // digits that are read
    uint8_t longest;
    uint8_t reserved; // digits that belong to the pieces that follow without a separator
    uint8_t padding;  // spaces fill the piece to this width
    uint32_t length;  // of the text; of an epoch, the digits of a second in its unit
    const char *text; // a literal, or how an offset of zero is spelt
    const char *const *words;
} PatternPiece;

enum { MAX_FORM_BYTES = 32, MAX_FORM_BLANKS = 8 };

typedef struct {
    DateField field;
    uint8_t offset;
    uint8_t width; // 2; 4 for a year; 3 for milliseconds
} FormBlank;

// The start of a pattern as a form to fill in, as far as every piece has a fixed place.
typedef struct {
    size_t piece_count;
    size_t length;
    char text[MAX_FORM_BYTES];
    uint8_t is_blank[MAX_FORM_BYTES]; // 0xFF or 0
    uint64_t fields;                  // a bit for each
    size_t blank_count;
    FormBlank blanks[MAX_FORM_BLANKS];
} DateForm;

// Thread-safe once compiled.
typedef struct DatePattern DatePattern;
struct DatePattern {
    Str text; // that it was compiled from
    LIST(PatternPiece) pieces;
    DateForm form;
    WeekRule weeks;
    bool is_iso;       // it reads all that date_read_iso() does
    DateUnit steady;   // within which the text never changes
    size_t most_bytes; // that date_pattern_write() touches
    DatePattern *next; // alternative
};

// The pattern lives in the arena. A bad one is STATUS_BAD_QUERY.
MUST_USE Status date_pattern_compile(Str text, const DateLocale *locale, Arena *arena,
                                     const DatePattern **pattern, Error *error);

// Returns the length.
size_t date_pattern_write(const DatePattern *pattern, const LocalTime *time, char *text);

typedef struct {
    Str name;
    const TimeZone *zone;
    bool exists;
} NamedZone;

// One thread's state for reading dates: `(DateReader){.zone = zone, .arena = arena}`.
typedef struct {
    const TimeZone *zone; // for a text that tells none
    Arena *arena;         // for the zones that texts name
    LIST(NamedZone) named;
} DateReader;

// Reads the whole text. Returns STATUS_BAD_DATA, with no message, if it does not match. Missing
// parts are those of 1970-01-01T00:00; a day without its month, or minutes without their hour, are
// ignored.
MUST_USE Status date_pattern_read(const DatePattern *pattern, Str text, DateReader *reader,
                                  Instant *instant);

// The same for ISO-8601, in which a zone's name may stand for the offset.
MUST_USE Status date_read_iso(Str text, DateReader *reader, Instant *instant);
