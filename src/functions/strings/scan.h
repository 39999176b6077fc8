// Questions about all the strings of a flat vector at once. Where the vector is contiguous, one
// search covers it, and only the strings that are hit cost anything more.
//
// Marks are bytes, one for each of vector_value_count(). Those of nulls are unspecified.
#pragma once

#include "base/search.h"
#include "data/vector.h"

// The memory from the first string of a contiguous vector to the end of its last.
Str strings_block(const Vector *strings);

// Sets the mark of each string that holds the needle, and leaves the others alone.
void strings_mark_containing(const Vector *strings, const Needle *needle, uint8_t *marks);

// Marks the strings that have a byte outside ASCII. NULL when memory runs out.
MUST_USE const uint8_t *strings_non_ascii(const Vector *strings, Arena *arena);

// Marks at least the strings that hold the needle: all of them, where finding out would not pay.
MUST_USE const uint8_t *strings_may_contain(const Vector *strings, const Needle *needle,
                                            Arena *arena);
