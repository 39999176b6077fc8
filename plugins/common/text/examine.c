// Gathers the evidence of a column's type from its texts.
#include "base/utf8.h"
#include "common/text/usual.h"

enum { NEIGHBOURS = 16 };

// Whether a value of the type that the readings now give leaves all of them standing.
static ALWAYS_INLINE bool rules_nothing_out(Type type, Readings live, Str text, Value value) {
    const int64_t exact = (int64_t)1 << 53;
    const int64_t nanos_range = INT64_MAX / NANOS_PER_SECOND;
    Readings doubles = in_notation(READS_DOUBLE, NOTATION_DECIMAL_COMMA) |
                       in_notation(READS_DOUBLE, NOTATION_GROUPED) | READS_DOUBLE;
    bool keeps_unsigned = !(live & doubles >> 1) || text.data[0] != '-';
    switch (type) {
    case TYPE_INTEGER:
        return keeps_unsigned;
    case TYPE_LONG:
        return keeps_unsigned &&
               (!(live & doubles) || (value.int64 > -exact && value.int64 < exact));
    case TYPE_UNSIGNED_LONG:
        return !(live & doubles);
    case TYPE_DOUBLE:
        return !(live & READS_DOUBLE) ||
               !(live & in_notation(READS_DOUBLE, NOTATION_DECIMAL_COMMA));
    case TYPE_DATE:
    case TYPE_DATE_MICROS: {
        int64_t range = nanos_range * (type == TYPE_DATE ? 1000 : 1000000);
        return !(live & READS_NANOS) || (value.int64 > -range && value.int64 < range);
    }
    default:
        return true;
    }
}

static ALWAYS_INLINE uint32_t pass_as(const Cells *source, uint32_t position, Readings live,
                                      Reading reading, Type usual) {
    const Cells cells = *source;
    UsualReader reader = usual_reader(reading);
    for (; position < cells.count; position++) {
        Value value = {.uint64 = 0};
        if (!(cells.nulls && cells.nulls[position]) &&
            !(read_usual(&reader, usual, &cells, position, &value) &&
              rules_nothing_out(usual, live, cells.texts[position], value))) {
            break;
        }
    }
    return position;
}

// Passes texts that show nothing new.
VECTORIZED(uint32_t, pass_usual,
           (const Cells *cells, uint32_t position, Readings live, Reading reading),
           (cells, position, live, reading)) {
    switch (reading.type) {
#define PASS(type, T) \
    case type:        \
        return pass_as(cells, position, live, reading, type);
        FOR_EACH_USUAL_TYPE(PASS)
    default:
        return position;
    }
}

static bool is_number_or_date(Str text, const ValueRules *rules) {
    return readings_of(text, false, readings_possible(rules), rules) & ~(Readings)READS_BOOLEAN;
}

// Whether that is true of two thirds of the first values.
static bool is_usual(const Cells *cells, bool (*test)(Str, const ValueRules *),
                     const ValueRules *rules) {
    unsigned passed = 0;
    unsigned others = 0;
    for (uint32_t i = 0; i < cells->count && passed + others < NEIGHBOURS; i++) {
        Str text = str_trim(cells->texts[i]);
        if (!is_blank_cell(text, rules) && !(cells->nulls && cells->nulls[i])) {
            ++*(test(text, rules) ? &passed : &others);
        }
    }
    return passed && passed >= 2 * others;
}

// Such as n/a, a unit or a total's label, after which the column would sort and compare as text.
static void note_intruder(const Cells *cells, Str text, const ValueRules *rules,
                          Evidence *evidence) {
    if (is_number_or_date(text, rules) || parse_double(text, &(double){0})) {
        return;
    }
    if (is_usual(cells, is_number_or_date, rules)) {
        size_t length =
            utf8_valid_prefix(str_slice(text, 0, MIN(text.length, sizeof evidence->intruder - 1)));
        memcpy(evidence->intruder, text.data, length);
    }
}

// A spreadsheet keeps a date as its days since 1899, and sometimes exports it so.
static bool may_count_days(Str text) {
    enum { DAY_OF_1970 = 25569, DAY_OF_2050 = 54789 };
    double days;
    return parse_double(text, &days) && days >= DAY_OF_1970 && days < DAY_OF_2050;
}

static bool is_number_with_unit(Str text, const ValueRules *rules) {
    static const char *const signs[] = {"$", "\u20AC", "\u00A3", "\u00A5", "%"};
    if (str_starts_with(text, STR("(")) && str_ends_with(text, STR(")"))) {
        text = str_slice(text, 1, text.length - 1);
    }
    (void)str_take_prefix(&text, STR("-"));
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        Str sign = str_from(signs[i]);
        bool leads = str_starts_with(text, sign);
        if (leads || str_ends_with(text, sign)) {
            size_t start = leads ? sign.length : 0;
            Str number = str_trim(str_slice(text, start, start + text.length - sign.length));
            return number.length && readings_of(number, false, READS_NUMBER, rules);
        }
    }
    return false;
}

static void examine_text(const Cells *cells, uint32_t position, const ValueRules *rules,
                         Evidence *evidence) {
    Str text = rules->is_table ? str_trim(cells->texts[position]) : cells->texts[position];
    if (rules->is_table && is_blank_cell(text, rules)) {
        evidence->has_blank = true;
        return;
    }
    if (rules->is_table && !evidence->has_value) {
        evidence->may_count_days = may_count_days(text);
        evidence->has_unit =
            is_number_with_unit(text, rules) && is_usual(cells, is_number_with_unit, rules);
    }
    bool quoted = cells->quoted && cells->quoted[position];
    evidence->has_value = true;
    evidence->readings = readings_of(text, quoted, evidence->readings, rules);
    if (!evidence->readings && rules->is_table) {
        note_intruder(cells, text, rules, evidence);
    }
}

Status cells_examine(const Cells *cells, const ValueRules *shared_rules, Arena *arena,
                     Evidence *evidence) {
    PatternReader pattern_reader = {.reader = {.arena = arena}};
    ValueRules rules = *shared_rules;
    rules.pattern_reader = &pattern_reader;
    Readings chosen_from = 0;
    Reading reading = {.type = TYPE_NULL};
    for (uint32_t i = 0; i < cells->count && evidence->readings; i++) {
        if (evidence->has_value && evidence->readings != chosen_from) {
            chosen_from = evidence->readings;
            reading = reading_choose(chosen_from, rules.decimal_mark, &rules);
            reading.type = usual_type(reading, &rules);
        }
        i = pass_usual(cells, i, chosen_from, reading);
        if (i < cells->count && !(cells->nulls && cells->nulls[i])) {
            examine_text(cells, i, &rules, evidence);
        }
    }
    return pattern_reader.out_of_memory ? STATUS_NO_MEMORY : STATUS_OK;
}
