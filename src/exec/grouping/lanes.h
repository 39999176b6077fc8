// Takes a vector apart into lanes, which any row can be appended to by copying bytes, and puts
// lanes together again. A lane has the same number of bytes for each row, or is a lane of blobs
// whose lengths are in the lane before it.
#pragma once

#include "data/vector.h"

enum { MOST_LANES_OF_A_COLUMN = 4 };

typedef struct {
    size_t width;      // 0 for blobs
    const void *items; // of blobs: a Str for each row
} Lane;

// What a column's lanes must be able to hold.
typedef enum {
    SHAPE_PLAIN,
    SHAPE_NULLABLE,
    SHAPE_MULTIVALUED,
} LaneShape;

LaneShape shape_of(const Vector *vector);

// Appends the lanes at `*lanes` and moves that on. The shape is at least the vector's own.
MUST_USE Status lanes_split(const Vector *vector, LaneShape shape, Arena *arena, Lane **lanes);

// Reads lanes, given by their first bytes, at `*lanes` and moves that on.
MUST_USE Status lanes_join(Type type, LaneShape shape, uint32_t rows, char *const **lanes,
                           Arena *arena, const Vector **vector);
