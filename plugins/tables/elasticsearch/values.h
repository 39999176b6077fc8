// Turns the JSON of a field into the values that its mapping makes of it.
#pragma once

#include "common/text/cells.h"
#include "tables/elasticsearch/mapping.h"

// How a cluster is asked to spell dates, and is told them.
#define DATE_SPELLING "strict_date_optional_time_nanos"

// Arrays keep their order and their repeats, except that one string repeated is that string: the
// index cannot tell them apart, and answers must not depend on who gives them.
MUST_USE Status values_read(const IndexField *field, Origin origin, const Cells *cells,
                            Context *context, Arena *arena, const Vector **vector, Error *error);

// As `ignore_above` counts: in UTF-16 units.
bool keyword_is_ignored(const IndexField *field, Str keyword);
