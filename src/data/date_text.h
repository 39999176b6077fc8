// Text to a value of a date type.
#pragma once

#include "base/date_pattern.h"
#include "data/type.h"

// Reads by a pattern, or else as ISO-8601. Returns STATUS_BAD_DATA, with no message, on failure.
MUST_USE Status date_from_text(Type type, Str text, const DatePattern *format, DateReader *reader,
                               int64_t *ticks);
