// Walks the pages of a column chunk. Passing a page costs at most its header; only an opened page
// is read and checked, and it is decompressed only as far as its bytes are asked for.
#pragma once

#include "common/codec.h"
#include "window.h"

typedef struct {
    const RowGroup *group;
    ColumnChunk chunk;
    Window window;
    int64_t next_header;
    OffsetIndex index; // empty until a jump needs it

    // The current page.
    PageHeader header;
    int64_t body_offset;
    Str levels; // of a version 2 page, once it is open
    Unpacker body;
    Buffer room;
} PageReader;

// Starts a reader that is all zeros. It must be closed even if this fails.
MUST_USE Status pages_start(PageReader *reader, const RowGroup *group, const Leaf *leaf,
                            Error *error);
void pages_close(PageReader *reader);

// Moves to the header of the next data page, if there is one.
MUST_USE Status pages_next(PageReader *reader, bool *found, Error *error);

// Makes the page that holds `row` the next, if the offset index is there and worth reading.
// `*next_row` is the first row of the next page, before and after.
MUST_USE Status pages_jump(PageReader *reader, int64_t row, Arena *arena, int64_t *next_row,
                           Error *error);

// Sets `levels` and `body`, which last until the reader is next used.
MUST_USE Status pages_open(PageReader *reader, Error *error);

// Opens the dictionary page in a second reader, whose `room` then holds it. It may borrow from the
// first reader's window, and must be closed even if this fails.
MUST_USE Status pages_open_dictionary(const PageReader *reader, PageReader *dictionary,
                                      Error *error);

// The chunk must have an offset index. Its pages' rows ascend from 0 and lie in the group.
MUST_USE Status pages_load_index(PageReader *reader, Arena *arena, Error *error);

// An unpacker whose bytes are all there.
static inline Unpacker unpacker_of(Str bytes) {
    return (Unpacker){.output = {(char *)bytes.data, bytes.length, bytes.length}};
}
