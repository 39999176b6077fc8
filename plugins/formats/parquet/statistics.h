// What a file's statistics can be trusted to say.
#pragma once

#include "footer.h"

// The statistics of a chunk or a page of `rows` rows, in the leaf's ES|QL type.
ColumnStatistics statistics_interpret(const ParquetFile *file, const Leaf *leaf,
                                      const StoredStatistics *stored, int64_t rows);

// Fills in `*known` as Statistics.describe does.
void row_group_describe(const RowGroup *group, uint32_t column, ColumnStatistics *known);
