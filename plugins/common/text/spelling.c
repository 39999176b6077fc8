// Local spellings of numbers and dates.
#include "common/text/spelling.h"

static Str take_digits(Str *rest) {
    size_t length = 0;
    while (length < rest->length && is_digit(rest->data[length])) {
        length++;
    }
    Str digits = str_slice(*rest, 0, length);
    *rest = str_slice(*rest, length, rest->length);
    return digits;
}

static char *put(char *end, Str text) {
    return mempcpy(end, text.data, text.length);
}

// ---- Numbers

static bool take_thousands_mark(Str *rest, Notation notation) {
    return str_take_prefix(rest, notation == NOTATION_GROUPED ? STR(",") : STR(".")) ||
           str_take_prefix(rest, STR("\u00A0")) || str_take_prefix(rest, STR("\u202F"));
}

// Accountants write -1.50 as (1.50) or 1.50-. Without a fraction, those could be anything.
static bool take_minus(Str *text, Notation notation) {
    if (str_take_prefix(text, STR("-")) || str_take_prefix(text, STR("\u2212"))) {
        return true;
    }
    bool bracketed = str_starts_with(*text, STR("(")) && str_ends_with(*text, STR(")"));
    if (!(bracketed || str_ends_with(*text, STR("-"))) ||
        !memchr(text->data, notation == NOTATION_GROUPED ? '.' : ',', text->length)) {
        return false;
    }
    *text = str_slice(*text, bracketed, text->length - 1);
    return true;
}

bool respell_number(Str text, Notation notation, char *room, Str *plain) {
    if (notation == NOTATION_PLAIN) {
        *plain = text;
        return true;
    }
    if (text.length > RESPELT_MAX) {
        return false;
    }
    char *end = room;
    if (take_minus(&text, notation)) {
        *end++ = '-';
    }
    Str first = take_digits(&text);
    end = put(end, first);
    while (take_thousands_mark(&text, notation)) {
        Str group = take_digits(&text);
        if (group.length != 3 || first.length == 0 || first.length > 3 || first.data[0] == '0') {
            return false;
        }
        end = put(end, group);
    }
    if (str_take_prefix(&text, notation == NOTATION_GROUPED ? STR(".") : STR(","))) {
        *end++ = '.';
    }
    *plain = (Str){room, (size_t)(put(end, text) - room)};
    return true;
}

// ---- Dates

typedef struct {
    int value;
    size_t digits; // 0 for the name of a month
} DatePart;

static bool take_number(Str *rest, DatePart *part) {
    Str digits = take_digits(rest);
    *part = (DatePart){.digits = digits.length};
    for (size_t i = 0; i < digits.length && i < 4; i++) {
        part->value = part->value * 10 + (digits.data[i] - '0');
    }
    return digits.length == 1 || digits.length == 2 || digits.length == 4;
}

static bool take_month_name(Str *rest, DatePart *part) {
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    for (size_t month = 0; month < COUNT_OF(months); month++) {
        size_t length = 0;
        while (length < rest->length && (rest->data[length] | 0x20) == months[month][length]) {
            length++;
        }
        if (length >= 3) {
            *part = (DatePart){.value = (int)month + 1};
            *rest = str_slice(*rest, length, rest->length);
            return true;
        }
    }
    return false;
}

static bool take_part(Str *rest, DatePart *part) {
    return rest->length > 0 &&
           (is_digit(rest->data[0]) ? take_number(rest, part) : take_month_name(rest, part));
}

static char *put_digits(char *end, int value, int digits, char after) {
    for (int i = digits - 1; i >= 0; i--, value /= 10) {
        end[i] = (char)('0' + value % 10);
    }
    end[digits] = after;
    return end + digits + 1;
}

// Writes "yyyy-MM-ddT", or returns NULL.
static char *respell_day(Str *rest, DateOrder order, char *end) {
    DatePart first;
    DatePart second;
    DatePart third;
    if (!take_part(rest, &first) || rest->length == 0) {
        return NULL;
    }
    char mark = rest->data[0];
    Str separator = {&mark, 1};
    if ((mark != '/' && mark != '-' && mark != '.' && mark != ' ') ||
        !str_take_prefix(rest, separator) || !take_part(rest, &second) ||
        !(str_take_prefix(rest, STR(", ")) || str_take_prefix(rest, separator)) ||
        !take_number(rest, &third) || second.digits == 4 ||
        (first.digits == 4) == (third.digits == 4)) {
        return NULL;
    }
    bool named = first.digits == 0 || second.digits == 0;
    bool year_first = first.digits == 4;
    bool in_doubt = !named && !year_first && mark != '.';
    if ((first.digits == 0 && second.digits == 0) || (mark == ' ' && !named) ||
        (in_doubt && order == DATES_UNAMBIGUOUS) ||
        (year_first && mark == '.' && second.digits + third.digits < 4)) { // a version: 2024.1.3
        return NULL;
    }
    bool month_first = first.digits == 0 || (in_doubt && order == DATES_MONTH_FIRST);
    DatePart day = year_first ? third : first;
    end = put_digits(end, year_first ? first.value : third.value, 4, '-');
    end = put_digits(end, month_first ? first.value : second.value, 2, '-');
    return put_digits(end, month_first ? second.value : day.value, 2, 'T');
}

// Takes AM or PM off the end of a time, and applies it.
static bool apply_half_of_day(Str *rest, int *hour) {
    if (rest->length < 2) {
        return true;
    }
    Str half = str_slice(*rest, rest->length - 2, rest->length);
    if (!str_is(half, "am") && !str_is(half, "pm")) {
        return true;
    }
    bool valid = *hour >= 1 && *hour <= 12;
    *hour = *hour % 12 + (str_is(half, "pm") ? 12 : 0);
    *rest = str_trim(str_slice(*rest, 0, rest->length - 2));
    return valid;
}

bool respell_date(Str text, DateOrder order, char *room, Str *iso) {
    char *end = text.length <= RESPELT_MAX / 4 * 3 ? respell_day(&text, order, room) : NULL;
    if (!end) {
        return false;
    }
    if (text.length == 0) {
        *iso = (Str){room, (size_t)(end - room) - 1};
        return true;
    }
    DatePart hour;
    if (!(str_take_prefix(&text, STR(" ")) || str_take_prefix(&text, STR("T")) ||
          str_take_prefix(&text, STR(", "))) ||
        !take_number(&text, &hour) || hour.digits > 2 || !str_take_prefix(&text, STR(":")) ||
        !apply_half_of_day(&text, &hour.value)) {
        return false;
    }
    end = put_digits(end, hour.value, 2, ':');
    const char *space = memchr(text.data, ' ', text.length);
    Str zone = STR_EMPTY;
    if (space) {
        zone = str_slice(text, (size_t)(space - text.data) + 1, text.length);
        text.length = (size_t)(space - text.data);
        zone = str_is(zone, "utc") || str_is(zone, "gmt") ? STR("Z") : zone;
        if (zone.length == 0 || is_digit(zone.data[0])) {
            return false;
        }
    }
    *iso = (Str){room, (size_t)(put(put(end, text), zone) - room)};
    return true;
}
