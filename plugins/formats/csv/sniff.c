// Tries each delimiter on the first records, and takes the one that makes the most even table.
#include "formats/csv/sniff.h"

#include <stdlib.h>

enum {
    ENOUGH_RECORDS = 8,
    ENOUGH_BYTES = 1 << 20,
    FIRST_YEAR = 1800,
    LAST_YEAR = 2200,
};

typedef enum {
    KIND_BLANK,
    KIND_TEXT,
    KIND_NUMBER,
    KIND_DATE,
    KIND_BOOLEAN,
} Kind;

static Kind kind_of(CsvField field, const ValueRules *rules) {
    Str text = str_trim(field.content);
    if (text.length == 0) {
        return KIND_BLANK;
    }
    double special;
    Readings readings = readings_of(text, false, readings_possible(rules), rules);
    if (readings & READS_DATE_SPELLING) {
        return KIND_DATE;
    }
    if ((readings & READS_NUMBER) && !parse_special_double(text, &special)) {
        return KIND_NUMBER;
    }
    return readings & READS_BOOLEAN ? KIND_BOOLEAN : KIND_TEXT;
}

static bool has_typed_value(const Outline *outline, const Dialect *dialect, size_t record,
                            const ValueRules *rules) {
    FieldCursor cursor = outline_fields(outline, dialect, record);
    for (CsvField field; csv_next_field(&cursor, &field);) {
        if (kind_of(field, rules) > KIND_TEXT) {
            return true;
        }
    }
    return false;
}

// ---- One delimiter

static Probe probe_record(FieldCursor *cursor, bool *quoted) {
    Probe probe = {.start = cursor->at};
    bool malformed = false;
    for (CsvField field; csv_next_field(cursor, &field);) {
        probe.width++;
        malformed |= field.fault != FIELD_SOUND;
        *quoted |= field.quoted;
        if (field.content.length &&
            (field.content.data[0] > ' ' || str_trim(field.content).length)) {
            probe.filled++;
            probe.used = probe.width;
        }
    }
    probe.width = malformed ? 0 : probe.width;
    probe.end = cursor->at;
    return probe;
}

static void probe_records(const Dialect *dialect, Str text, bool is_whole, Outline *outline) {
    outline->limit = text.data + text.length;
    outline->count = outline->first = 0;
    bool follows_gap = false;
    for (const char *at = text.data;
         at && at < outline->limit && outline->count < SNIFFED_RECORDS;) {
        FieldCursor cursor = {.dialect = dialect, .at = at, .limit = outline->limit};
        at = csv_skip_comment(dialect, at, outline->limit);
        if (at != cursor.at) {
            continue;
        }
        bool quoted = false;
        Probe probe = probe_record(&cursor, &quoted);
        if (cursor.ran_out && !is_whole) {
            return;
        }
        at = probe.end;
        probe.follows_gap = follows_gap;
        follows_gap = probe.width && !probe.filled;
        if (probe.width != 1 || probe.filled || quoted) {
            outline->records[outline->count++] = probe;
        }
    }
}

static size_t count_with_width(const Outline *outline, uint32_t width) {
    size_t count = 0;
    for (size_t i = outline->first; i < outline->count; i++) {
        count += outline->records[i].width == width;
    }
    return count;
}

// Of those above one, and the later one in a tie, since a title may be longer than its table.
static uint32_t commonest_width(const Outline *outline) {
    uint32_t commonest = 1;
    size_t most = 0;
    for (size_t i = 0; i < outline->count; i++) {
        uint32_t width = outline->records[i].width;
        size_t count = width > 1 && width != commonest ? count_with_width(outline, width) : 0;
        if (count && count >= most) {
            commonest = width;
            most = count;
        }
    }
    return commonest;
}

// A title is narrow or mostly empty records above a row of names, with some sign that it is one.
static size_t title_length(const Outline *outline, const Dialect *dialect,
                           const ValueRules *rules) {
    const Probe *records = outline->records;
    uint32_t width = commonest_width(outline);
    size_t first = 0;
    // Comments may hold delimiters, so only names above values show where they end.
    size_t comments = 0;
    while (comments < outline->count && *records[comments].start == '#') {
        comments++;
    }
    if (comments + 1 < outline->count && !has_typed_value(outline, dialect, comments, rules) &&
        has_typed_value(outline, dialect, comments + 1, rules) && comments &&
        records[0].start[1] == ' ') {
        first = comments;
    }
    while (first < outline->count &&
           (records[first].width < width || records[first].filled * 2 <= width)) {
        first++;
    }
    if (first == 0 || first + 1 >= outline->count || records[first].width != width ||
        records[first + 1].width != width || width == 1 ||
        has_typed_value(outline, dialect, first, rules)) {
        return 0;
    }
    // A full first record of several fields is more likely a header that is too short.
    bool may_be_header = records[0].width > 1 && records[0].filled == records[0].width;
    bool is_evident = records[first].follows_gap || *records[0].start == '#' ||
                      (!may_be_header && has_typed_value(outline, dialect, first + 1, rules));
    return is_evident ? first : 0;
}

// Higher is better. A table of one column scores 0, and nothing beats one whose records all agree.
static size_t try_delimiter(const CsvFormat *format, char delimiter, Str text, bool is_whole,
                            Outline *outline) {
    Dialect dialect = format->dialect;
    dialect.delimiter = delimiter;
    dialect.skips_leading_spaces = true;
    probe_records(&dialect, text, is_whole, outline);
    if (format->infers_title) {
        outline->first = title_length(outline, &dialect, &format->format.rules);
    }
    uint32_t width = outline->count ? outline->records[outline->first].width : 0;
    if (width < 2) {
        return 0;
    }
    size_t even = count_with_width(outline, width);
    return even == outline->count ? SIZE_MAX : even * 2 + (outline->first == 0);
}

// ---- The dialect

// False if no delimiter makes a table.
static bool choose_delimiter(CsvFormat *format, Str text, bool is_whole, Outline *outline) {
    // Commas come after semicolons because they may be decimal.
    static const char candidates[] = {'\t', ';', ',', '|'};
    Dialect *dialect = &format->dialect;
    size_t best = 0;
    for (size_t i = 0; i < COUNT_OF(candidates); i++) {
        char candidate = candidates[i];
        if (candidate == dialect->quote || candidate == dialect->escape ||
            !str_contains(text, candidate)) {
            continue;
        }
        Outline tried;
        size_t score = try_delimiter(format, candidate, text, is_whole, &tried);
        if (score > best) {
            best = score;
            dialect->delimiter = candidate;
            *outline = tried;
        }
    }
    return best > 0;
}

// Whether the first records are written like `a, b, c`.
static bool spaces_follow_delimiters(const Outline *outline, Dialect dialect) {
    dialect.skips_leading_spaces = true;
    size_t spaces = 0;
    for (size_t i = outline->first; i < MIN(outline->first + 2, outline->count); i++) {
        FieldCursor cursor = outline_fields(outline, &dialect, i);
        for (CsvField field; csv_next_field(&cursor, &field) && !cursor.ended; spaces++) {
            bool needs_space =
                i == outline->first || (cursor.at < cursor.limit && *cursor.at != dialect.quote);
            if (needs_space && (cursor.at == cursor.limit || *cursor.at != ' ')) {
                return false;
            }
        }
    }
    return spaces > 0 && dialect.delimiter != ' ';
}

static bool take_line(Str *text, char newline, Str *line) {
    const char *end = memchr(text->data, newline, text->length);
    *line = str_slice(*text, 0, end ? (size_t)(end - text->data) + 1 : text->length);
    *text = str_slice(*text, line->length, text->length);
    return end != NULL;
}

// Passes `skip_rows`, and the line with which Excel names the delimiter.
static Str skip_preamble(CsvFormat *format, Str text, bool *infers_delimiter) {
    Dialect *dialect = &format->dialect;
    Str line;
    for (int64_t i = 0; i < format->skip_rows && take_line(&text, dialect->newline, &line); i++) {
    }
    Str rest = text;
    size_t mark = strlen("sep=");
    take_line(&rest, dialect->newline, &line);
    if (line.length <= mark + 1 || !str_is(str_slice(line, 0, mark), "sep=") ||
        str_trim(str_slice(line, mark + 1, line.length)).length || line.data[mark] == '\r') {
        return text;
    }
    if (*infers_delimiter) {
        dialect->delimiter = line.data[mark];
        *infers_delimiter = false;
    }
    return rest;
}

void csv_sniff(CsvFormat *format, Head *head, Outline *outline) {
    Dialect *dialect = &format->dialect;
    // Some programs write two returns before each newline.
    bool returns_only = count_byte(head->text, '\r') > 3 * count_byte(head->text, '\n');
    dialect->newline = returns_only ? '\r' : '\n';
    bool infers_delimiter = format->infers_delimiter;
    Str text = skip_preamble(format, head->text, &infers_delimiter);
    if (!infers_delimiter || !choose_delimiter(format, text, head->is_whole, outline)) {
        try_delimiter(format, dialect->delimiter, text, head->is_whole, outline);
    }
    size_t enough = head->text.length < ENOUGH_BYTES ? ENOUGH_RECORDS : 1;
    head->needs_more = !head->is_whole && outline->count < enough;
    head->header_size = (size_t)(text.data - head->text.data);
    if (!head->needs_more) {
        dialect->skips_leading_spaces |= spaces_follow_delimiters(outline, *dialect);
    }
}

// ---- The header

static int64_t year_of(CsvField field) {
    int64_t year;
    bool is_year =
        parse_int64(str_trim(field.content), &year) && year >= FIRST_YEAR && year <= LAST_YEAR;
    return is_year ? year : 0;
}

// Two consecutive years, or three in order, that have no years below them.
static bool has_years_as_names(const Outline *outline, const Dialect *dialect) {
    FieldCursor above = outline_fields(outline, dialect, outline->first);
    bool has_below = outline->first + 1 < outline->count;
    FieldCursor below = outline_fields(outline, dialect, outline->first + has_below);
    int64_t previous = 0;
    int previous_order = 0;
    for (CsvField name, value; csv_next_field(&above, &name) && csv_next_field(&below, &value);) {
        int64_t year = has_below && llabs(year_of(value) - year_of(name)) < 100 ? 0 : year_of(name);
        int order = year && previous ? COMPARE(year, previous) : 0;
        if (order && (order == previous_order || year == previous + order)) {
            return true;
        }
        previous = year;
        previous_order = order;
    }
    return false;
}

bool csv_begins_with_values(const CsvFormat *format, const Outline *outline) {
    const ValueRules *rules = &format->format.rules;
    FieldCursor first = outline_fields(outline, &format->dialect, outline->first);
    if (!has_typed_value(outline, &format->dialect, outline->first, rules) ||
        has_years_as_names(outline, &format->dialect)) {
        return false;
    }
    for (size_t i = outline->first + 1; i < MIN(outline->count, outline->first + ENOUGH_RECORDS);
         i++) {
        FieldCursor above = first;
        FieldCursor below = outline_fields(outline, &format->dialect, i);
        for (CsvField name, value;
             csv_next_field(&above, &name) && csv_next_field(&below, &value);) {
            Kind name_kind = kind_of(name, rules);
            Kind value_kind = kind_of(value, rules);
            if (name_kind != KIND_BLANK && value_kind > KIND_TEXT && name_kind != value_kind) {
                return false;
            }
        }
    }
    return true;
}
