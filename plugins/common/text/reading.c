// Which readings a text allows, and which of them a column takes.
#include "common/text/reading.h"

#include <math.h>

#include "base/number.h"

enum {
    SHORTEST_DATE = 8,
    SHORTEST_PHONE_NUMBER = 8,
    EVERY_NOTATION = 0x111,
};

Readings readings_possible(const ValueRules *rules) {
    Readings readings = READS_BOOLEAN | READS_DATE_UNIT;
    if (!rules->is_table) {
        return readings | READS_PLAIN_NUMBER | READS_DATE;
    }
    Readings comma = in_notation(READS_PLAIN_NUMBER, NOTATION_DECIMAL_COMMA);
    readings |= READS_DATE_SPELLING | (rules->decimal_mark != '.' ? comma : 0);
    return readings | (rules->decimal_mark != ',' ? READS_NUMBER & ~comma : 0);
}

bool is_blank_cell(Str text, const ValueRules *rules) {
    static const char *const words[] = {"NA", "NaT", "NULL", "null", "\\N"};
    bool blank = text.length == 0;
    for (size_t i = 0; i < COUNT_OF(words) && !blank && !rules->has_null_value; i++) {
        blank = str_equal(text, str_from(words[i]));
    }
    return blank;
}

// ---- Numbers

bool parse_special_double(Str text, double *value) {
    if (text.length < 3 || text.length > strlen("-Infinity")) {
        return false;
    }
    bool negative = text.data[0] == '-';
    Str word = str_slice(text, negative || text.data[0] == '+', text.length);
    *value = negative ? -INFINITY : INFINITY;
    if (str_is(word, "nan")) {
        *value = NAN;
        return true;
    }
    return str_is(word, "inf") || str_is(word, "infinity");
}

static bool double_holds(uint64_t magnitude) {
    return magnitude == 0 || magnitude >> __builtin_ctzll(magnitude) < (uint64_t)1 << 53;
}

static bool is_whole_number(Str text) {
    size_t at = text.data[0] == '-' || text.data[0] == '+';
    while (at < text.length && is_digit(text.data[at])) {
        at++;
    }
    return at == text.length;
}

static Readings plain_number_readings(Str text) {
    if (text.length == 0 || has_leading_zero(text)) {
        return 0;
    }
    double real;
    if (!is_whole_number(text)) {
        return parse_double(text, &real) || parse_special_double(text, &real) ? READS_DOUBLE : 0;
    }
    bool negative = text.data[0] == '-';
    uint64_t magnitude;
    if ((text.data[0] == '+' && text.length >= SHORTEST_PHONE_NUMBER) ||
        !parse_uint64(str_slice(text, negative, text.length), &magnitude)) {
        return 0;
    }
    return (magnitude <= (uint64_t)INT32_MAX + negative ? READS_INTEGER : 0) |
           (magnitude <= (uint64_t)INT64_MAX + negative ? READS_LONG : 0) |
           (negative ? 0 : READS_UNSIGNED_LONG) | (double_holds(magnitude) ? READS_DOUBLE : 0);
}

static Readings number_readings(Str text, Readings live) {
    Readings readings = plain_number_readings(text);
    if (readings && !memchr(text.data, '.', text.length)) {
        return readings * EVERY_NOTATION;
    }
    Notation notation = NOTATION_GROUPED;
    if (readings) {
        readings |= in_notation(readings, notation++);
    }
    for (; notation < NOTATION_COUNT; notation++) {
        char room[RESPELT_MAX + MEMORY_PADDING];
        Str plain;
        if ((live & in_notation(READS_PLAIN_NUMBER, notation)) &&
            respell_number(text, notation, room, &plain)) {
            readings |= in_notation(plain_number_readings(plain), notation);
        }
    }
    return readings;
}

// ---- Dates

bool parse_iso_instant(Str text, Instant *instant) {
    IsoTimestamp timestamp;
    // A year or a month alone is more often something else.
    if (text.length < ISO_DAY_LENGTH || !parse_iso_timestamp(text, &timestamp)) {
        return false;
    }
    *instant = timestamp.instant;
    return timestamp.has_day;
}

static bool parse_local_instant(Str text, DateOrder order, Instant *instant) {
    char room[RESPELT_MAX + MEMORY_PADDING];
    Str iso;
    return text.length >= SHORTEST_DATE && respell_date(text, order, room, &iso) &&
           parse_iso_instant(iso, instant);
}

Status value_rules_set_pattern(ValueRules *rules, const char *pattern, Arena *arena, Error *error) {
    TRY(date_pattern_compile(str_from(pattern), &us_english, arena, &rules->date_pattern, error));
    for (const DatePattern *choice = rules->date_pattern; choice; choice = choice->next) {
        for (size_t i = 0; i < choice->pieces.count; i++) {
            rules->pattern_is_epoch |= choice->pieces.items[i].kind == PIECE_EPOCH;
        }
    }
    TRY_ALLOC(rules->pattern_reader = ARENA_NEW(arena, PatternReader));
    rules->pattern_reader->reader.arena = arena;
    return STATUS_OK;
}

static bool parse_by_pattern(Str text, const ValueRules *rules, Instant *instant) {
    if (!rules->date_pattern) {
        return false;
    }
    PatternReader *state = rules->pattern_reader;
    Status status = date_pattern_read(rules->date_pattern, text, &state->reader, instant);
    state->out_of_memory |= status == STATUS_NO_MEMORY;
    return !status;
}

bool parse_instant(Str text, DateOrder order, const ValueRules *rules, Instant *instant) {
    return parse_by_pattern(text, rules, instant) || parse_iso_instant(text, instant) ||
           (rules->is_table && parse_local_instant(text, order, instant));
}

static Readings unit_readings(Instant instant) {
    int64_t ticks;
    return (instant_fits(instant, TYPE_DATE, &ticks) ? READS_MILLIS : 0) |
           (instant_fits(instant, TYPE_DATE_MICROS, &ticks) ? READS_MICROS : 0) |
           (instant_fits(instant, TYPE_DATE_NANOS, &ticks) ? READS_NANOS : 0);
}

static Readings date_readings(Str text, Readings live, const ValueRules *rules) {
    Instant instant;
    bool may_match = !rules->pattern_is_epoch || !parse_double(text, &(double){0});
    if ((may_match && parse_by_pattern(text, rules, &instant)) ||
        parse_iso_instant(text, &instant)) {
        return READS_DATE_SPELLING | unit_readings(instant);
    }
    Readings readings = 0;
    for (DateOrder order = 0; rules->is_table && order < DATE_ORDER_COUNT; order++) {
        if ((live & in_order(order)) && parse_local_instant(text, order, &instant)) {
            readings |= unit_readings(instant);
            if (order == DATES_UNAMBIGUOUS) {
                return readings | READS_DATE_SPELLING;
            }
            readings |= in_order(order);
        }
    }
    return readings;
}

Readings readings_of(Str text, bool quoted, Readings live, const ValueRules *rules) {
    Readings readings = 0;
    if (quoted) {
        // The strings that JSON writers use for the doubles that it lacks.
        bool special = str_equal(text, STR("NaN")) || str_equal(text, STR("Infinity")) ||
                       str_equal(text, STR("-Infinity"));
        readings = special ? READS_DOUBLE : 0;
    } else if (live & READS_NUMBER) {
        readings = number_readings(text, live);
    }
    if ((live & READS_BOOLEAN) && !quoted && (str_is(text, "true") || str_is(text, "false"))) {
        readings |= READS_BOOLEAN;
    }
    if (live & READS_DATE_SPELLING) {
        readings |= date_readings(text, live, rules);
    }
    readings &= live;
    bool is_date = (readings & READS_DATE_SPELLING) && (readings & READS_DATE_UNIT);
    return is_date ? readings : readings & ~(Readings)(READS_DATE_SPELLING | READS_DATE_UNIT);
}

// ---- Choosing

static Readings of_notation(Readings readings, Notation notation) {
    return readings >> (BITS_PER_NOTATION * notation) & READS_PLAIN_NUMBER;
}

char readings_decimal_mark(Readings readings, const ValueRules *rules) {
    Readings point = of_notation(readings, NOTATION_GROUPED);
    Readings comma = of_notation(readings, NOTATION_DECIMAL_COMMA);
    if (comma == READS_DOUBLE && !point && rules->delimiter != ',') {
        return ',';
    }
    return point == READS_DOUBLE && !comma ? '.' : 0;
}

static Reading as_number(Readings readings, Notation notation) {
    static const Type types[] = {TYPE_INTEGER, TYPE_LONG, TYPE_UNSIGNED_LONG, TYPE_DOUBLE};
    int narrowest = __builtin_ctz(of_notation(readings, notation));
    return (Reading){.type = types[narrowest],
                     .notation = notation,
                     .needs = in_notation(1U << narrowest, notation)};
}

static Reading choose_number(Readings readings, char decimal_mark, const ValueRules *rules) {
    Readings plain = of_notation(readings, NOTATION_PLAIN);
    Readings grouped = of_notation(readings, NOTATION_GROUPED);
    Readings comma = of_notation(readings, NOTATION_DECIMAL_COMMA);
    if (plain && (plain == comma || !comma || decimal_mark != ',')) {
        if (comma && plain != comma && !decimal_mark && rules->delimiter == ';') {
            return (Reading){.type = TYPE_KEYWORD,
                             .doubt =
                                 "is read as text: its points may be decimal or part thousands; "
                                 "for numbers, set \"decimal_separator\" to \".\" or \",\""};
        }
        return as_number(readings, NOTATION_PLAIN);
    }
    if (grouped && (grouped == comma || !comma || decimal_mark == '.')) {
        return as_number(readings, NOTATION_GROUPED);
    }
    // Among commas, "1,2" is as likely to be a list.
    if (decimal_mark == ',' || (!grouped && rules->delimiter != ',')) {
        return as_number(readings, NOTATION_DECIMAL_COMMA);
    }
    return (Reading){.type = TYPE_KEYWORD,
                     .doubt =
                         "is read as text: its commas may or may not be decimal; for numbers, set "
                         "\"decimal_separator\" to \",\" or \".\""};
}

static Reading choose_date(Readings readings) {
    Reading reading = {.type = TYPE_DATE_NANOS, .needs = READS_NANOS};
    if (readings & READS_MILLIS) {
        reading = (Reading){.type = TYPE_DATE, .needs = READS_MILLIS};
    } else if (readings & READS_MICROS) {
        reading = (Reading){.type = TYPE_DATE_MICROS, .needs = READS_MICROS};
    }
    if (!(readings & READS_DATE)) {
        bool day_first = readings & in_order(DATES_DAY_FIRST);
        if (day_first && (readings & in_order(DATES_MONTH_FIRST))) {
            return (Reading){
                .type = TYPE_KEYWORD,
                .doubt = "is read as text: its dates may begin with the day or the month; set "
                         "\"datetime_format\", such as \"d/M/yyyy\""};
        }
        reading.date_order = day_first ? DATES_DAY_FIRST : DATES_MONTH_FIRST;
    }
    reading.needs |= in_order(reading.date_order);
    return reading;
}

Reading reading_choose(Readings readings, char decimal_mark, const ValueRules *rules) {
    if ((readings & READS_DATE_SPELLING) && (readings & READS_DATE_UNIT)) {
        return choose_date(readings);
    }
    if (readings & READS_NUMBER) {
        return choose_number(readings, decimal_mark, rules);
    }
    if (readings & READS_BOOLEAN) {
        return (Reading){.type = TYPE_BOOLEAN, .needs = READS_BOOLEAN};
    }
    return (Reading){.type = TYPE_KEYWORD};
}
