// Numbers and dates as people write them, rewritten as the parsers in base read them.
#pragma once

#include "base/number.h"

enum { RESPELT_MAX = 64 };

typedef enum {
    NOTATION_PLAIN,         // 1234.5
    NOTATION_GROUPED,       // 1,234.5
    NOTATION_DECIMAL_COMMA, // 1234,5 or 1.234,5
    NOTATION_COUNT,
} Notation;

// Each may write to `room`, of RESPELT_MAX bytes, and is false if the text is not spelt that way.

// Takes the marks between thousands away, and makes the decimal mark a point.
bool respell_number(Str text, Notation notation, char *room, Str *plain);

typedef enum {
    DATES_UNAMBIGUOUS, // 2024/01/31, 31.01.2024, 31 Jan 2024, Jan 31, 2024
    DATES_DAY_FIRST,   // those, and 31/01/2024
    DATES_MONTH_FIRST, // those, and 1/31/2024
    DATE_ORDER_COUNT,
} DateOrder;

// Gives ISO-8601, which may yet name a day that does not exist. A time of day may follow the date.
bool respell_date(Str text, DateOrder order, char *room, Str *iso);
