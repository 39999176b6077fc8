#include "base/date_locale.h"

#include "base/module.h"

// clang-format off
#define MONTHS { \
    {"Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"}, \
    {"January", "February", "March", "April", "May", "June", "July", "August", "September", \
     "October", "November", "December"}, \
    {"J", "F", "M", "A", "M", "J", "J", "A", "S", "O", "N", "D"}}
// clang-format on

const DateLocale us_english = {
    .words[WORDS_MONTHS] = MONTHS,
    .words[WORDS_MONTHS_ALONE] = MONTHS,
    .words[WORDS_WEEKDAYS] = {{"Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"},
                              {"Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
                               "Sunday"},
                              {"M", "T", "W", "T", "F", "S", "S"}},
    .words[WORDS_QUARTERS] = {{"Q1", "Q2", "Q3", "Q4"},
                              {"1st quarter", "2nd quarter", "3rd quarter", "4th quarter"},
                              {"1", "2", "3", "4"}},
    .words[WORDS_ERAS] = {{"BC", "AD"}, {"Before Christ", "Anno Domini"}, {"B", "A"}},
    .words[WORDS_DAY_HALVES] = {{"AM", "PM"}},
    .weeks = {.first_day = 7, .minimal_days = 1},
};

Status date_locale_find(const char *tag, Arena *arena, const DateLocale **locale, Error *error) {
    void *read_locale;
    DateLocale *found;
    WordRoom *room;
    TRY(module_load("locales", "esqlake_read_locale", arena, &read_locale, error));
    TRY_ALLOC(*locale = found = ARENA_NEW(arena, DateLocale));
    TRY_ALLOC(room = ARENA_NEW(arena, WordRoom));
    if (!((LocaleReader)read_locale)(tag, found, room)) {
        return FAIL(error, STATUS_BAD_QUERY, "unknown locale [%s]; use a tag like fr or de-CH",
                    tag);
    }
    return STATUS_OK;
}
