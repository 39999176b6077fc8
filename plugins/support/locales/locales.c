// Reads a locale's date words and week from ICU. See base/date_locale.h.
#include <unicode/ucal.h>
#include <unicode/udat.h>
#include <unicode/ustring.h>

#include "base/date_locale.h"

static const struct {
    int count;
    UDateFormatSymbolType styles[WORD_STYLE_COUNT];
} lists[WORD_LIST_COUNT] = {
    [WORDS_MONTHS] = {12, {UDAT_SHORT_MONTHS, UDAT_MONTHS, UDAT_NARROW_MONTHS}},
    [WORDS_MONTHS_ALONE] = {12,
                            {UDAT_STANDALONE_SHORT_MONTHS, UDAT_STANDALONE_MONTHS,
                             UDAT_STANDALONE_NARROW_MONTHS}},
    [WORDS_WEEKDAYS] = {7, {UDAT_SHORT_WEEKDAYS, UDAT_WEEKDAYS, UDAT_NARROW_WEEKDAYS}},
    [WORDS_QUARTERS] = {4, {UDAT_SHORT_QUARTERS, UDAT_QUARTERS, UDAT_NARROW_QUARTERS}},
    [WORDS_ERAS] = {2, {UDAT_ERAS, UDAT_ERA_NAMES, UDAT_ERAS}},
    [WORDS_DAY_HALVES] = {2, {UDAT_AM_PMS, UDAT_AM_PMS, UDAT_AM_PMS}},
};

static void read_words(const UDateFormat *format, DateLocale *locale, WordRoom *room,
                       UErrorCode *status) {
    for (int list = 0; list < WORD_LIST_COUNT; list++) {
        for (int style = 0; style < WORD_STYLE_COUNT; style++) {
            for (int i = 0; i < lists[list].count; i++) {
                int index = list == WORDS_WEEKDAYS ? (i + 1) % 7 + UCAL_SUNDAY : i;
                UChar wide[MAX_WORD_BYTES];
                int32_t length = udat_getSymbols(format, lists[list].styles[style], index, wide,
                                                 MAX_WORD_BYTES, status);
                char *word = (*room)[list][style][i];
                u_strToUTF8(word, MAX_WORD_BYTES - 1, NULL, wide, length, status);
                locale->words[list][style][i] = word;
            }
        }
    }
}

__attribute__((visibility("default"))) bool esqlake_read_locale(const char *tag, DateLocale *locale,
                                                                WordRoom *room) {
    UErrorCode status = U_ZERO_ERROR;
    char name[ULOC_FULLNAME_CAPACITY] = "";
    uloc_canonicalize(tag, name, sizeof name - 1, &status);
    if (!*uloc_getISO3Language(name)) {
        return false;
    }
    uloc_setKeywordValue("calendar", "gregorian", name, sizeof name - 1, &status);
    UDateFormat *format = udat_open(UDAT_NONE, UDAT_FULL, name, u"UTC", -1, NULL, 0, &status);
    if (U_FAILURE(status)) {
        return false;
    }
    read_words(format, locale, room, &status);
    const UCalendar *calendar = udat_getCalendar(format);
    locale->weeks.first_day = (ucal_getAttribute(calendar, UCAL_FIRST_DAY_OF_WEEK) + 5) % 7 + 1;
    locale->weeks.minimal_days = ucal_getAttribute(calendar, UCAL_MINIMAL_DAYS_IN_FIRST_WEEK);
    udat_close(format);
    return U_SUCCESS(status);
}
