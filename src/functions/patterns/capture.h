// What DISSECT and GROK share: they work value by value, and group the results by row at the end.
#pragma once

#include "functions/extractor.h"

// What one key or group took from each value of the input.
typedef struct {
    void *values;
    uint8_t *nulls;
} Capture;

// Makes a capture in which every value is null.
MUST_USE Status capture_start(Capture *capture, Type type, const Call *call);

// An output column: for each row of the input, all that these captures took from its values.
MUST_USE Status captures_to_vector(const Capture *captures, size_t count, Type type,
                                   const Call *call, const Vector **output);

// The position of a name among the outputs; their count if it is not there.
size_t outputs_find(const Schema *outputs, Str name);
