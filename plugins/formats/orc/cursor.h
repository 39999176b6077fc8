// The streams of one node of the type tree, and of those below it that a column needs. Each column
// has its own chain of cursors from the root down, so columns move independently.
#pragma once

#include "decoder.h"
#include "moments.h"
#include "stripe.h"

// The most values that one batch of a list may hold, or one dictionary.
enum { MAX_VALUES = 1 << 28 };

typedef struct Cursor Cursor;
struct Cursor {
    Stripe *stripe;
    const Node *node;
    Cursor *children; // only the one on the way to the column, above a map or union
    size_t child_count;

    // In the order of the row index's positions.
    Decoder present;
    Decoder data;   // for a list or map, the lengths
    Decoder detail; // the lengths of strings, scales of decimals or fractions of timestamps

    bool may_be_null; // here or above
    bool has_dictionary;
    const Vector *dictionary; // once it is read
    WriterClock clock;
};

// Opens the root of the chain that leads to a column's node.
MUST_USE Status cursor_open(Stripe *stripe, const Node *target, Cursor **root, Error *error);

MUST_USE Status cursor_open_stream(const Cursor *cursor, StreamKind kind, Coding coding,
                                   Decoder *decoder);

// Moves to the start of a row group, if the row index allows.
MUST_USE Status cursor_seek(Cursor *cursor, size_t group, bool *moved, Error *error);

MUST_USE Status cursor_skip(Cursor *cursor, uint64_t count, Error *error);

// Some consecutive places in a node. Only those that are not null have anything in its streams.
typedef struct {
    uint32_t count;
    uint32_t filled;
    const uint8_t *nulls; // NULL when all are filled
    Selection wanted;     // where a value is dear to make, the other slots may be given any
} Slots;

static inline Slots slots_filled(uint32_t count) {
    return (Slots){count, count, NULL, {NULL, count}};
}

static inline bool slot_is_null(Slots slots, size_t index) {
    return slots.nulls && slots.nulls[index];
}

// Adds the node's own nulls to those that it got from above.
MUST_USE Status cursor_read_nulls(Cursor *cursor, Slots *slots, Arena *arena, Error *error);

// Reads where each slot's items start in the children of a list or map, and where the last end.
MUST_USE Status cursor_read_offsets(Cursor *cursor, Slots slots, Arena *arena, uint32_t **offsets,
                                    Error *error);

// Reads into the stripe's scratch space, which lasts until the next such call.
MUST_USE Status cursor_read_scratch(const Cursor *cursor, Decoder *decoder, size_t count,
                                    int64_t **values, Error *error);
