// Conversions between types and to and from text. Casts, readers and writers all use these, so a
// value is spelt the same everywhere.
#pragma once

#include "base/buffer.h"
#include "base/time_zone.h"
#include "data/vector.h"

// Appends a value's text, unquoted. Dates are ISO-8601 in UTC.
MUST_USE Status value_format(Type type, Value value, Buffer *text);

// Reads a value as the cast from a keyword does. `zone` is for dates without an offset. Returns
// STATUS_BAD_DATA, with no message, when the text is not of that type. A keyword is not copied.
MUST_USE Status value_parse(Type type, Str text, const TimeZone *zone, Arena *arena, Value *value);

bool type_can_convert(Type from, Type to);

// Converts every value of a vector of any form. Values that do not convert are dropped, and
// counted in `*failures` if a row holds them.
MUST_USE Status vector_convert(const Vector *vector, Type to, const TimeZone *zone, Arena *arena,
                               const Vector **converted, size_t *failures);

// Converts a number or an instant to another such type. False unless nothing is lost.
bool value_convert_exactly(Type from, Value value, Type to, Value *converted);
