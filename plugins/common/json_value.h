// The JSON text that formats give to maps and unions.
#pragma once

#include "base/buffer.h"
#include "data/vector.h"

// Appends a cell's first value, or null. Booleans and finite numbers are bare, the rest strings.
MUST_USE Status json_append_cell(Buffer *json, Cell cell);

// Appends a comma, unless an object or array has just been opened.
MUST_USE Status json_separate(Buffer *json);

// Ends the key that was appended from `start` on. One that is no string becomes the string of its
// JSON.
MUST_USE Status json_end_key(Buffer *json, size_t start, Buffer *scratch);
