// Values as bytes, for another process. One function describes a record for both directions: on a
// writing Wire each call appends a field, and on a reading one it fills the field in.
//
// What is read is not trusted. After the first fault every call does nothing, or gives zeros and
// empty lists, so the status needs checking only at the end.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

typedef struct {
    Buffer *out;   // NULL when reading
    Str in;        // what is left to read; the strings that are read point into it
    Arena *arena;  // for the lists and C strings that are read
    Status status; // STATUS_BAD_DATA, with no message, for damaged input
} Wire;

static inline bool wire_is_reading(const Wire *wire) {
    return !wire->out;
}

// Marks the input as damaged unless the condition holds. Returns whether all is still well.
bool wire_expect(Wire *wire, bool condition);

// Both return the value: the one given, or the one read, which is at most `most`.
uint64_t wire_number(Wire *wire, uint64_t value, uint64_t most);
int64_t wire_signed(Wire *wire, int64_t value);

void wire_text(Wire *wire, Str *text);
void wire_c_string(Wire *wire, const char **text); // never NULL once read

// The count of a list; when reading, also room for that many zeroed items.
void wire_list(Wire *wire, void *items, size_t *count, size_t item_size);

// The status, once all is written or read.
MUST_USE Status wire_finish(Wire *wire);

// These leave the field untouched when writing, so that threads may share what they write.
#define WIRE_FIELD(wire, field, value)                        \
    do {                                                      \
        __typeof__(field) wired = (__typeof__(field))(value); \
        if (wire_is_reading(wire)) {                          \
            (field) = wired;                                  \
        }                                                     \
    } while (0)

#define WIRE_NUMBER(wire, field, most) WIRE_FIELD(wire, field, wire_number(wire, field, most))
#define WIRE_SIGNED(wire, field) WIRE_FIELD(wire, field, wire_signed(wire, field))
#define WIRE_FLAG(wire, field) WIRE_NUMBER(wire, field, 1)

// Calls `each(wire, &item)` for the items of a LIST, each of which must take at least a byte.
#define WIRE_LIST(wire, list, each)                                             \
    do {                                                                        \
        wire_list(wire, (void *)&(list)->items, &(list)->count,                 \
                  sizeof(__typeof__(*(list)->items)));                          \
        WIRE_FIELD(wire, (list)->capacity, (list)->count);                      \
        for (size_t wired_item = 0; wired_item < (list)->count; wired_item++) { \
            each(wire, &(list)->items[wired_item]);                             \
        }                                                                       \
    } while (0)
