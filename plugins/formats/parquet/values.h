// Reads the values of one page, nulls aside, in order: as stored values, or as dictionary codes.
#pragma once

#include "common/codec.h"
#include "expand.h"
#include "rle.h"

// Some of the next `span` rows or values. Those wanted are at `positions[i] - base`, ascending; or
// all of them, if `positions` is NULL.
typedef struct {
    const uint32_t *positions;
    uint32_t base;
    uint32_t count;
    uint32_t span;
} Picks;

static inline Picks picks_all(uint32_t count) {
    return (Picks){.count = count, .span = count};
}

typedef enum {
    VALUES_FIXED,    // an array of stored values
    VALUES_PREFIXED, // byte arrays behind their lengths
    VALUES_RUNS,     // codes or booleans
} ValuesForm;

typedef struct {
    const Leaf *leaf;
    ValuesForm form;
    Unpacker *bytes;
    size_t offset;
    Rle runs;
    Expansion expansion;
    Unpacker expanded;
} ValueReader;

void values_init(ValueReader *reader, const Leaf *leaf, Budget *budget);
void values_free(ValueReader *reader);

// Starts on the values that lie from `offset` to the end of the page's body.
MUST_USE Status values_start(ValueReader *reader, const PageHeader *header, Unpacker *body,
                             size_t offset, Error *error);

MUST_USE Status values_skip(ValueReader *reader, size_t count, Error *error);

// Takes the whole span, and gives the picked values, which may lie in the page.
// Byte arrays read from PLAIN have room for one more.
MUST_USE Status values_read(ValueReader *reader, Picks picks, Arena *arena, const void **stored,
                            Error *error);
