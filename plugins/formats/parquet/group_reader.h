// Reads some ranges of a row group's rows. A leaf's reader is opened when it is first needed.
#pragma once

#include "chunk.h"

typedef LIST(RowRange) RowRanges;

typedef struct GroupReader GroupReader;
struct GroupReader {
    Reader base;
    const RowGroup *group;
    Arena arena;
    RowRanges ranges;    // ascending; they are used up from the front
    bool wants_few_rows; // less than a batch, of a larger group
    uint32_t batch_rows; // at most
    Batch batch;
    ChunkReader **chunks; // by leaf; NULL until opened
    LIST(const ChunkReader *) opened;
    int64_t end; // of the latest range
    bool failed;

    // For whoever keeps the reader between ranges.
    void *keeper;
    GroupReader *next_idle;
};

// The range must lie within the group.
MUST_USE Status group_reader_open(const RowGroup *group, RowRange range, size_t column_count,
                                  GroupReader **reader);

// Gives a reader that has not failed a new range, which starts no earlier than its last one ended.
MUST_USE Status group_reader_resume(GroupReader *reader, RowRange range);

// What `base.close` does, unless a keeper has replaced it.
void group_reader_free(GroupReader *reader);

MUST_USE Status group_reader_chunk(GroupReader *reader, const Leaf *leaf, ChunkReader **chunk,
                                   Error *error);

// Puts the column and row group before the message of a failure.
MUST_USE Status group_reader_place(const GroupReader *reader, const Leaf *leaf, Status status,
                                   Error *error);
