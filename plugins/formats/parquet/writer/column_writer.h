// Builds one column chunk. Pages are compressed as they fill, so it holds little besides them.
//
// Every column is optional. One that can hold multivalues is a standard three-level list.
#pragma once

#include "compressor.h"
#include "data/schema.h"
#include "value_table.h"

typedef struct {
    Field field;

    // What the footer needs.
    Buffer dictionary_page;
    Buffer data_pages;
    int64_t level_count;
    int64_t null_count;
    int64_t uncompressed_size;
    int32_t coded_pages;
    int32_t other_pages;
    Bounds bounds;

    bool coded; // values go through the dictionary
    ValueTable dictionary;
    size_t coded_values;
    size_t next_review; // of whether the dictionary pays, in coded values

    // The page in hand.
    size_t page_levels;
    size_t page_values;
    Buffer definitions; // a uint32_t each; for scalars, empty until there is a null
    Buffer repetitions;
    Buffer values; // codes, or as in plain.h
} ColumnWriter;

// The encoding of a page without a dictionary.
Encoding direct_encoding(Type type);

void column_writer_init(ColumnWriter *column, Field field, Budget *budget);
void column_writer_free(ColumnWriter *column);

MUST_USE Status column_writer_add(ColumnWriter *column, const Vector *vector,
                                  Compressor *compressor, Arena *scratch, Error *error);

// Makes the last pages, and frees all but what the footer needs.
MUST_USE Status column_writer_finish(ColumnWriter *column, Compressor *compressor, Arena *scratch,
                                     Error *error);

size_t column_writer_size(const ColumnWriter *column);
