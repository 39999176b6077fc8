// Type inference. A reading is one way to take a text as a value, such as "a long with commas
// between its thousands". A column keeps the readings that all its values allow without loss, so
// neither the order of the rows nor their division among threads can change its type.
#pragma once

#include "base/date_pattern.h"
#include "base/memory.h"
#include "common/text/spelling.h"
#include "data/type.h"

typedef uint32_t Readings;

enum {
    // For NOTATION_PLAIN; see in_notation().
    READS_INTEGER = 1 << 0,
    READS_LONG = 1 << 1,
    READS_UNSIGNED_LONG = 1 << 2,
    READS_DOUBLE = 1 << 3,
    READS_PLAIN_NUMBER = 0xF,
    READS_NUMBER = 0xFFF,
    BITS_PER_NOTATION = 4,

    READS_BOOLEAN = 1 << 12,

    // An instant needs a spelling and a unit. For DATES_UNAMBIGUOUS; see in_order().
    READS_DATE = 1 << 13,
    READS_DATE_SPELLING = 7 << 13,
    READS_MILLIS = 1 << 16,
    READS_MICROS = 1 << 17,
    READS_NANOS = 1 << 18,
    READS_DATE_UNIT = READS_MILLIS | READS_MICROS | READS_NANOS,
};

static inline Readings in_notation(Readings plain, Notation notation) {
    return plain << (BITS_PER_NOTATION * notation);
}

static inline Readings in_order(DateOrder order) {
    return (Readings)READS_DATE << order;
}

// One thread's state for reading by a pattern.
typedef struct {
    DateReader reader;
    bool out_of_memory;
} PatternReader;

// How a file spells its values.
typedef struct {
    bool is_table;       // cells may be blank or padded, and spelt in local ways; else JSON
    char decimal_mark;   // '.' or ',' if the user said, else 0
    bool has_null_value; // the user said how null is spelt, so no usual word is
    char delimiter;      // which hints at the decimal mark
    const DatePattern *date_pattern; // or NULL
    bool pattern_is_epoch;           // which makes dates of numbers in declared columns alone
    PatternReader *pattern_reader;   // so each thread works with a copy of the rules
} ValueRules;

// Applies the option datetime_format.
MUST_USE Status value_rules_set_pattern(ValueRules *rules, const char *pattern, Arena *arena,
                                        Error *error);

// The readings of a column that has no value yet.
Readings readings_possible(const ValueRules *rules);

// Which of the `live` readings a text allows. `quoted` is for a JSON string.
Readings readings_of(Str text, bool quoted, Readings live, const ValueRules *rules);

// The reading that a column takes.
typedef struct {
    Type type;
    Notation notation;
    DateOrder date_order;
    Readings needs;    // of each value
    const char *doubt; // a warning, if the column could be read in another way; or NULL
} Reading;

// '.' or ',' if these are numbers with fractions that only that mark explains; else 0.
char readings_decimal_mark(Readings readings, const ValueRules *rules);

// `decimal_mark` is what the file's other columns suggest, or 0.
Reading reading_choose(Readings readings, char decimal_mark, const ValueRules *rules);

// Whether a trimmed cell of a table is null in a column of numbers, dates or booleans: it is empty,
// or what R, pandas or a database writes for null.
bool is_blank_cell(Str text, const ValueRules *rules);

// Reads NaN and the infinities.
bool parse_special_double(Str text, double *value);

enum { ISO_DAY_LENGTH = 10 };

bool parse_iso_instant(Str text, Instant *instant);
bool parse_instant(Str text, DateOrder order, const ValueRules *rules, Instant *instant);

// False if the type's unit is too coarse for the instant, or its range too small.
static ALWAYS_INLINE bool instant_fits(Instant instant, Type type, int64_t *ticks) {
    switch (type) {
    case TYPE_DATE:
        return instant.nanos % 1000000 == 0 && instant_to_ticks(instant, 1000, ticks);
    case TYPE_DATE_MICROS:
        return instant.nanos % 1000 == 0 && instant_to_ticks(instant, 1000000, ticks);
    default:
        return instant_to_ticks(instant, NANOS_PER_SECOND, ticks);
    }
}

// Such as 007: a code, which is not inferred to be a number.
static inline bool has_leading_zero(Str text) {
    const char *digits = text.data + (text.data[0] == '-' || text.data[0] == '+');
    return digits[0] == '0' && digits + 1 < text.data + text.length && is_digit(digits[1]);
}
