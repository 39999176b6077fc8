// A Parquet file as its footer describes it. The footer's bytes are kept, and a column chunk is
// parsed from them when it is needed: most never are.
#pragma once

#include "esqlake/plugin.h"
#include "layout.h"

typedef struct ParquetFile ParquetFile;

typedef struct {
    const ParquetFile *file;
    int64_t rows;
    const uint32_t *chunk_starts; // in the footer, by leaf
    size_t chunk_count;
} RowGroup;

struct ParquetFile {
    Context *context;
    InputFile *input;
    Str footer;
    int64_t data_end; // where the footer starts
    Str writer;
    Layout layout;
    RowGroup *row_groups;
    size_t row_group_count;
};

// Fills in a file whose context and input are set.
MUST_USE Status footer_read(ParquetFile *file, bool binary_as_string, Arena *arena, Error *error);

static inline bool file_holds(const ParquetFile *file, Extent extent) {
    return extent.offset >= PARQUET_MAGIC_SIZE && extent.size >= 0 &&
           extent.size <= file->data_end - extent.offset;
}

// Parses and checks a leaf's chunk. Its pages lie within the file.
MUST_USE Status row_group_chunk(const RowGroup *group, const Leaf *leaf, ColumnChunk *chunk,
                                Error *error);
