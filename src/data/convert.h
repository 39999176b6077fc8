// Conversions between types and to and from text. Casts, readers and writers all use these, so a
// value is spelt the same everywhere.
#pragma once

#include "base/buffer.h"
#include "base/time_zone.h"
#include "data/vector.h"

// Appends a value's text, unquoted. Dates are ISO-8601 in UTC.
MUST_USE Status value_format(Type type, Value value, Buffer *text);

enum { VALUE_TEXT_MAX = 64 };

// The same for any type but keyword, text and version. Writes at most VALUE_TEXT_MAX bytes, and
// returns the length.
size_t value_format_short(Type type, Value value, char *text);

// The same for an instant as TO_STRING spells it: in a zone, and with no more digits of a
// date_nanos than it needs.
size_t date_to_string(Type type, int64_t ticks, ZoneCursor *zone, char *text);

// Reads a value as the cast from a keyword does, but a boolean must be "true" or "false". `zone` is
// for dates without an offset. Returns STATUS_BAD_DATA, with no message, when the text is not of
// that type. A keyword is not copied.
MUST_USE Status value_parse(Type type, Str text, const TimeZone *zone, Arena *arena, Value *value);

bool type_can_convert(Type from, Type to);

// The type that holds both without being asked: the wider number, the finer instant, or keyword
// for keyword and text. False if there is none.
bool type_unify(Type a, Type b, Type *common);

// Converts the values of a flat vector into `out`, and sets each one's `failed` to 0 or 1. The slot
// of a null may fail. Dates are read and written in `zone`.
MUST_USE Status values_convert(const Vector *flat, Type to, const TimeZone *zone, Arena *arena,
                               void *out, uint8_t *failed);

// Converts every value of a vector of any form. Values that do not convert are dropped, and
// counted in `*failures` if a row holds them.
MUST_USE Status vector_convert(const Vector *vector, Type to, const TimeZone *zone, Arena *arena,
                               const Vector **converted, size_t *failures);

// Whether the conversion widens, and yet may round.
static inline bool type_may_round(Type from, Type to) {
    return (from == TYPE_LONG || from == TYPE_UNSIGNED_LONG) && to == TYPE_DOUBLE;
}

// Converts a number or an instant to another such type. False unless nothing is lost.
bool value_convert_exactly(Type from, Value value, Type to, Value *converted);

// Whether that holds of each value of a vector of numbers. If not, gives the first that it fails.
bool vector_converts_exactly(const Vector *vector, Type to, Value *rounded);
