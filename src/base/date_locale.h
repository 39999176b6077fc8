// The words and the week of a language and region. Any but US English comes from ICU, through a
// module, which only a query that names a locale has to load.
#pragma once

#include "base/arena.h"
#include "base/date_field.h"

typedef enum {
    WORDS_MONTHS,
    WORDS_MONTHS_ALONE, // some languages inflect a month that follows its day
    WORDS_WEEKDAYS,     // from Monday
    WORDS_QUARTERS,
    WORDS_ERAS,
    WORDS_DAY_HALVES,
    WORD_LIST_COUNT,
} WordList;

typedef enum {
    WORDS_SHORT,
    WORDS_FULL,
    WORDS_NARROW,
    WORD_STYLE_COUNT,
} WordStyle;

enum { MAX_WORD_BYTES = 128 };

typedef struct {
    const char *words[WORD_LIST_COUNT][WORD_STYLE_COUNT][12];
    WeekRule weeks;
} DateLocale;

extern const DateLocale us_english;

// Takes a tag such as fr, de-CH or pt_BR. The locale lives as long as the arena.
MUST_USE Status date_locale_find(const char *tag, Arena *arena, const DateLocale **locale,
                                 Error *error);

// What the module exports. It keeps the words in `room`, and is false if the tag is unknown.
typedef char WordRoom[WORD_LIST_COUNT][WORD_STYLE_COUNT][12][MAX_WORD_BYTES];
typedef bool (*LocaleReader)(const char *tag, DateLocale *locale, WordRoom *room);
