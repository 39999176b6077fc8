// Turns stored statistics into what can be relied on.
#pragma once

#include "file.h"

// `stored` is a packed StoredStatistics about `rows` rows. String bounds live in the arena.
MUST_USE Status statistics_interpret(const OrcFile *file, uint32_t column, Str stored, int64_t rows,
                                     Arena *arena, ColumnStatistics *known, Error *error);

// The file's own statistics of a node, still packed; empty if it has none.
Str statistics_of_file(const OrcFile *file, const Node *node);

// Makes a timestamp node date_nanos or TYPE_DATE_MICROS where the file's statistics tell which it
// must be, and provisional where they do not.
MUST_USE Status statistics_choose_unit(const OrcFile *file, Node *node, Arena *arena, Error *error);
