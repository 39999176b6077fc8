// Writes the footer: the schema, and where each column chunk lies and what it holds.
#pragma once

#include "column_writer.h"

// The row groups that have been written.
typedef struct {
    Buffer described; // as Thrift structs
    size_t count;
    int64_t rows;
} GroupList;

// The finished columns lie one after another from `offset`, each with its dictionary first.
MUST_USE Status group_list_add(GroupList *groups, const ColumnWriter *columns, size_t column_count,
                               int64_t rows, int64_t offset, Compression codec);

// Appends all that follows the last row group.
MUST_USE Status append_footer(Buffer *out, const Schema *schema, const GroupList *groups);
