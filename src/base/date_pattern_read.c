// Reads a date by a compiled pattern: first the fields, then the moment that they describe.
#include <ctype.h>

#include "base/date_pattern.h"
#include "base/number.h"

enum { MAX_NAMED_ZONES = 1024 };

// Small, so that a failed optional section can restore it.
typedef struct {
    const char *next;
    uint64_t known; // a bit for each field
    Str zone_name;
} Progress;

typedef struct {
    Progress at;
    const char *end;
    int64_t values[FIELD_COUNT];
} Reading;

static inline bool has(const Reading *reading, DateField field) {
    return reading->at.known >> field & 1;
}

static inline int64_t value_or(const Reading *reading, DateField field, int64_t otherwise) {
    return has(reading, field) ? reading->values[field] : otherwise;
}

// ---- Fields

static inline bool store(Reading *reading, DateField field, int64_t value) {
    if (value < date_fields[field].least || value > date_fields[field].most ||
        value != value_or(reading, field, value)) {
        return false;
    }
    reading->at.known |= (uint64_t)1 << field;
    reading->values[field] = value;
    return true;
}

static inline Str rest_of(const Reading *reading) {
    return (Str){reading->at.next, (size_t)(reading->end - reading->at.next)};
}

static inline bool take_text(Reading *reading, Str text) {
    bool found = str_starts_with(rest_of(reading), text);
    reading->at.next += found ? text.length : 0;
    return found;
}

// Returns how many it took.
static inline size_t take_digits(Reading *reading, size_t most, int64_t *value) {
    Str rest = rest_of(reading);
    size_t count = 0;
    int64_t total = 0;
    for (most = MIN(most, rest.length); count < most && is_digit(rest.data[count]); count++) {
        total = total * 10 + (rest.data[count] - '0');
    }
    reading->at.next += count;
    *value = total;
    return count;
}

static inline bool read_number(Reading *reading, const PatternPiece *piece) {
    bool may_have_sign = piece->kind == PIECE_NUMBER && date_fields[piece->field].most > 366;
    bool negative = may_have_sign && take_text(reading, STR("-"));
    bool has_sign = negative || (may_have_sign && take_text(reading, STR("+")));
    size_t most = piece->least == 4 && may_have_sign && !has_sign ? 4 : piece->longest;
    if (piece->reserved) {
        Str rest = rest_of(reading);
        size_t run = 0;
        while (run < rest.length && is_digit(rest.data[run])) {
            run++;
        }
        most = MIN(most, run - MIN(run, piece->reserved));
    }
    int64_t value;
    size_t count = take_digits(reading, most, &value);
    if (piece->kind != PIECE_NUMBER) {
        value = piece->kind == PIECE_FRACTION ? value * (int64_t)powers_of_ten[9 - count]
                                              : value + 2000;
    }
    return count >= piece->shortest && store(reading, piece->field, negative ? -value : value);
}

static bool read_word(Reading *reading, const PatternPiece *piece) {
    const DateFieldInfo *field = &date_fields[piece->field];
    Str rest = rest_of(reading);
    size_t longest = 0;
    int64_t value = 0;
    for (int64_t i = 0; rest.length && i <= field->most - field->least; i++) {
        Str word = piece->words[i][0] == rest.data[0] ? str_from(piece->words[i]) : STR("");
        if (word.length > longest && str_starts_with(rest, word)) {
            longest = word.length;
            value = field->least + i;
        }
    }
    reading->at.next += longest;
    return longest && store(reading, piece->field, value);
}

// Any spelling of an offset serves, whichever the pattern writes.
static bool read_offset(Reading *reading) {
    bool zero = take_text(reading, STR("Z"));
    bool named = !zero && (take_text(reading, STR("GMT")) || take_text(reading, STR("UTC")));
    Str rest = rest_of(reading);
    int32_t offset = 0;
    bool found = zero || take_utc_offset(&rest, &offset) || named;
    reading->at.next = rest.data;
    return found && store(reading, FIELD_OFFSET_SECONDS, offset);
}

static bool read_zone(Reading *reading) {
    static const struct {
        const char *name;
        int hours;
    } abbreviations[] = {
        {"EST", -5}, {"EDT", -4}, {"CST", -6}, {"CDT", -5}, {"MST", -7}, {"MDT", -6},
        {"PST", -8}, {"PDT", -7}, {"WET", 0},  {"WEST", 1}, {"BST", 1},  {"CET", 1},
        {"CEST", 2}, {"EET", 2},  {"EEST", 3}, {"JST", 9},
    };
    Str rest = rest_of(reading);
    Str name = {rest.data, 0};
    for (bool in_region = false; name.length < rest.length; name.length++) {
        unsigned char c = (unsigned char)rest.data[name.length];
        in_region |= c == '/';
        if (!isalpha(c) && !(in_region && (isdigit(c) || (c && strchr("/_+-", c))))) {
            break;
        }
    }
    if (name.length <= 1 || str_equal(name, STR("GMT")) || str_equal(name, STR("UTC"))) {
        return read_offset(reading);
    }
    reading->at.next += name.length;
    for (size_t i = 0; i < COUNT_OF(abbreviations); i++) {
        if (str_equal(name, str_from(abbreviations[i].name))) {
            return store(reading, FIELD_OFFSET_SECONDS, (int64_t)abbreviations[i].hours * 3600);
        }
    }
    reading->at.zone_name = name;
    return true;
}

static bool read_epoch(Reading *reading, const PatternPiece *piece) {
    bool negative = take_text(reading, STR("-"));
    int64_t whole;
    int64_t fraction = 0;
    size_t digits = 9 - piece->length;
    if (take_digits(reading, 18, &whole) == 0) {
        return false;
    }
    if (take_text(reading, STR("."))) {
        size_t count = take_digits(reading, digits, &fraction);
        fraction *= (int64_t)powers_of_ten[digits - count];
    }
    int64_t per_second = (int64_t)powers_of_ten[piece->length];
    int64_t seconds = whole / per_second;
    int64_t nanos = whole % per_second * (int64_t)powers_of_ten[digits] + fraction;
    return store(reading, FIELD_INSTANT_SECONDS, negative ? -seconds - (nanos != 0) : seconds) &&
           store(reading, FIELD_NANO_OF_SECOND,
                 negative && nanos ? NANOS_PER_SECOND - nanos : nanos);
}

static bool read_rare_piece(Reading *reading, const PatternPiece *piece) {
    switch (piece->kind) {
    case PIECE_LITERAL:
        return take_text(reading, (Str){piece->text, piece->length});
    case PIECE_WORD:
        return read_word(reading, piece);
    case PIECE_OFFSET:
    case PIECE_GMT_OFFSET:
        return read_offset(reading);
    case PIECE_EPOCH:
        return read_epoch(reading, piece);
    default:
        return read_zone(reading);
    }
}

static bool read_pieces(Reading *reading, const PatternPiece *piece, const PatternPiece *end) {
    for (bool matched = true; piece < end; piece++) {
        for (size_t i = 1; i < piece->padding && take_text(reading, STR(" ")); i++) {
        }
        if (piece->kind == PIECE_LITERAL && piece->length == 1) {
            matched = take_text(reading, (Str){piece->text, 1});
        } else if (piece->kind >= PIECE_NUMBER && piece->kind <= PIECE_FRACTION) {
            matched = read_number(reading, piece);
        } else if (piece->kind == PIECE_OPTIONAL) {
            Progress before = reading->at;
            if (!read_pieces(reading, piece + 1, piece + 1 + piece->length)) {
                reading->at = before;
            }
            piece += piece->length;
        } else {
            matched = read_rare_piece(reading, piece);
        }
        if (!matched) {
            return false;
        }
    }
    return true;
}

// Checks eight bytes at a time. If the text does not start with the form, nothing is taken.
static bool read_form(Reading *reading, const DateForm *form) {
    const char *text = reading->at.next;
    if (form->length < 8 || rest_of(reading).length < form->length) {
        return false;
    }
    uint64_t wrong = 0;
    for (size_t done = 0; done < form->length; done += 8) {
        size_t at = MIN(done, form->length - 8);
        uint64_t bytes = load_u64(text + at);
        uint64_t blanks = load_u64(form->is_blank + at);
        wrong |=
            (flag_non_digits(bytes) & blanks) | ((bytes & ~blanks) ^ load_u64(form->text + at));
    }
    for (const FormBlank *blank = form->blanks; blank < form->blanks + form->blank_count; blank++) {
        const char *digits = text + blank->offset;
        int64_t value = (digits[0] & 15) * 10 + (digits[1] & 15);
        if (blank->width > 2) {
            value = value * 10 + (digits[2] & 15);
            value = blank->width == 3 ? value * 1000000 : value * 10 + (digits[3] & 15);
        }
        wrong |=
            (value < date_fields[blank->field].least) | (value > date_fields[blank->field].most);
        reading->values[blank->field] = value;
    }
    if (!wrong) {
        reading->at = (Progress){.next = text + form->length, .known = form->fields};
    }
    return !wrong;
}

// ---- The moment

static bool resolve_week_day(const Reading *reading, WeekRule weeks, int64_t *day) {
    int64_t year = reading->values[FIELD_WEEK_BASED_YEAR];
    int64_t weekday = value_or(reading, FIELD_DAY_OF_WEEK, weeks.first_day);
    *day = first_week_start(weeks, days_from_civil((CivilDate){year, 1, 1})) +
           (value_or(reading, FIELD_WEEK_OF_WEEK_BASED_YEAR, 1) - 1) * 7 +
           value_or(reading, FIELD_LOCAL_DAY_OF_WEEK, (weekday - weeks.first_day + 7) % 7 + 1) - 1;
    return *day < first_week_start(weeks, days_from_civil((CivilDate){year + 1, 1, 1}));
}

static bool resolve_day(const Reading *reading, WeekRule weeks, int64_t *day) {
    CivilDate date = {value_or(reading, FIELD_YEAR, 1970), 1, 1};
    if (has(reading, FIELD_YEAR_OF_ERA)) {
        date.year = reading->values[FIELD_YEAR_OF_ERA];
        date.year = value_or(reading, FIELD_ERA, 1) ? date.year : 1 - date.year;
    } else if (has(reading, FIELD_WEEK_BASED_YEAR) && !has(reading, FIELD_YEAR)) {
        return resolve_week_day(reading, weeks, day);
    }
    if (has(reading, FIELD_MONTH_OF_YEAR)) {
        date.month = (int)reading->values[FIELD_MONTH_OF_YEAR];
        date.day = (int)value_or(reading, FIELD_DAY_OF_MONTH, 1);
        *day = days_from_civil(date);
        return date.day <= 28 || date.day <= days_in_month(date.year, date.month);
    }
    int64_t day_of_year = value_or(reading, FIELD_DAY_OF_YEAR, 1);
    *day = days_from_civil(date) + day_of_year - 1;
    return day_of_year <= 365 || days_in_month(date.year, 2) == 29;
}

static Instant resolve_time_of_day(const Reading *reading) {
    int64_t hour;
    if (has(reading, FIELD_HOUR_OF_DAY)) {
        hour = reading->values[FIELD_HOUR_OF_DAY];
    } else if (has(reading, FIELD_CLOCK_HOUR_OF_DAY)) {
        hour = reading->values[FIELD_CLOCK_HOUR_OF_DAY] % 24;
    } else if (has(reading, FIELD_HOUR_OF_AMPM) || has(reading, FIELD_CLOCK_HOUR_OF_AMPM)) {
        hour =
            value_or(reading, FIELD_HOUR_OF_AMPM, value_or(reading, FIELD_CLOCK_HOUR_OF_AMPM, 0)) %
                12 +
            value_or(reading, FIELD_AMPM_OF_DAY, 0) * 12;
    } else {
        int64_t nanos = value_or(reading, FIELD_MILLI_OF_DAY, 0) * 1000000;
        return instant_from_ticks(value_or(reading, FIELD_NANO_OF_DAY, nanos), NANOS_PER_SECOND);
    }
    return (Instant){hour * 3600 + value_or(reading, FIELD_MINUTE_OF_HOUR, 0) * 60 +
                         value_or(reading, FIELD_SECOND_OF_MINUTE, 0),
                     (uint32_t)value_or(reading, FIELD_NANO_OF_SECOND, 0)};
}

static Status find_named_zone(DateReader *reader, Str name, const TimeZone **zone) {
    for (size_t i = 0; i < reader->named.count; i++) {
        if (str_equal(reader->named.items[i].name, name)) {
            *zone = reader->named.items[i].zone;
            return reader->named.items[i].exists ? STATUS_OK : STATUS_BAD_DATA;
        }
    }
    if (reader->named.count == MAX_NAMED_ZONES) {
        return STATUS_BAD_DATA;
    }
    Error ignored;
    NamedZone named = {0};
    Status status = time_zone_find(name, reader->arena, &named.zone, &ignored);
    TRY(status == STATUS_NO_MEMORY ? status : arena_copy_str(reader->arena, name, &named.name));
    named.exists = status == STATUS_OK;
    TRY(LIST_PUSH(reader->arena, &reader->named, named));
    return find_named_zone(reader, name, zone);
}

static Status resolve(const Reading *reading, WeekRule weeks, DateReader *reader,
                      Instant *instant) {
    if (has(reading, FIELD_INSTANT_SECONDS)) {
        *instant = (Instant){reading->values[FIELD_INSTANT_SECONDS],
                             (uint32_t)reading->values[FIELD_NANO_OF_SECOND]};
        return STATUS_OK;
    }
    int64_t day;
    const TimeZone *zone = reader->zone;
    if (!resolve_day(reading, weeks, &day)) {
        return STATUS_BAD_DATA;
    }
    if (reading->at.zone_name.length) {
        TRY(find_named_zone(reader, reading->at.zone_name, &zone));
    }
    *instant = resolve_time_of_day(reading);
    instant->seconds += day * SECONDS_PER_DAY;
    if (has(reading, FIELD_OFFSET_SECONDS)) {
        instant->seconds -= reading->values[FIELD_OFFSET_SECONDS];
    } else if (zone) {
        instant->seconds = time_zone_to_utc(zone, instant->seconds);
    }
    return STATUS_OK;
}

// Cuts off what follows the time of day from a letter or bracket on.
static Str take_region(Str *text) {
    const char *time = memchr(text->data, 'T', text->length);
    size_t start = time ? (size_t)(time - text->data) + 1 : text->length;
    while (start < text->length && text->data[start] < 'A') {
        start++;
    }
    Str region = str_slice(*text, start, text->length);
    text->length = start;
    bool bracketed = str_starts_with(region, STR("[")) && str_ends_with(region, STR("]"));
    return str_slice(region, bracketed, region.length - bracketed);
}

Status date_read_iso(Str text, DateReader *reader, Instant *instant) {
    IsoTimestamp iso;
    const TimeZone *zone = reader->zone;
    if (UNLIKELY(!parse_iso_timestamp(text, &iso))) {
        Str region = take_region(&text);
        if (!region.length || !parse_iso_timestamp(text, &iso) || iso.has_offset) {
            return STATUS_BAD_DATA;
        }
        TRY(find_named_zone(reader, region, &zone));
    }
    *instant = iso.instant;
    if (zone && !iso.has_offset) {
        instant->seconds = time_zone_to_utc(zone, instant->seconds);
    }
    return iso.has_space ? STATUS_BAD_DATA : STATUS_OK;
}

Status date_pattern_read(const DatePattern *pattern, Str text, DateReader *reader,
                         Instant *instant) {
    Status status = STATUS_BAD_DATA;
    for (; pattern && status == STATUS_BAD_DATA; pattern = pattern->next) {
        if (pattern->is_iso) {
            status = date_read_iso(text, reader, instant);
            if (status != STATUS_BAD_DATA) {
                return status;
            }
        }
        Reading reading;
        reading.at = (Progress){.next = text.data};
        reading.end = text.data + text.length;
        const PatternPiece *pieces = pattern->pieces.items;
        size_t done = read_form(&reading, &pattern->form) ? pattern->form.piece_count : 0;
        if (read_pieces(&reading, pieces + done, pieces + pattern->pieces.count) &&
            reading.at.next == reading.end) {
            status = resolve(&reading, pattern->weeks, reader, instant);
        }
    }
    return status;
}
