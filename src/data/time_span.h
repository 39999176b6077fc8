// Spans of time: date_period and time_duration.
#pragma once

#include "data/type.h"

// The span of `count` units, such as 3 "days" or 90 "min". False if the unit is unknown. A span too
// long to hold becomes the longest there is, which no date can move by.
bool time_span_of(int64_t count, Str unit, Type *type, Value *span);

// Reads a count and a unit, such as "3 days".
bool time_span_parse(Str text, Type *type, Value *span);

bool time_span_is_endless(Type type, Value span);

// As ES|QL. Writes at most 64 bytes, and returns the length.
size_t time_span_format(Type type, Value span, char *text);
