// Reads Thrift's compact protocol. A failure sticks and ends every loop, so a parser checks once,
// at its end. A value of an unexpected type is skipped and reads as zero, as Thrift intends.
//
//     for (ThriftField field = {0}; thrift_next_field(thrift, &field);) { switch (field.id) ... }
#pragma once

#include "base/str.h"

typedef enum {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_SET,
    THRIFT_MAP,
    THRIFT_STRUCT,
    THRIFT_UUID,
} ThriftType;

typedef struct {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
} Thrift;

typedef struct {
    int id;
    ThriftType type;
} ThriftField;

// The count is at most the number of bytes left. Booleans come as THRIFT_BYTE, 1 for true.
typedef struct {
    size_t count;
    ThriftType type;
} ThriftList;

static inline Thrift thrift_over(Str bytes) {
    return (Thrift){(const uint8_t *)bytes.data, (const uint8_t *)bytes.data + bytes.length, false};
}

static inline void thrift_fail(Thrift *thrift) {
    thrift->failed = true;
    thrift->at = thrift->end;
}

void thrift_skip(Thrift *thrift, ThriftType type);
int64_t thrift_integer(Thrift *thrift, ThriftType type);
Str thrift_binary(Thrift *thrift, ThriftType type);
ThriftList thrift_list(Thrift *thrift, ThriftType type);

// Whether the fields of a struct follow.
bool thrift_enter(Thrift *thrift, ThriftType type);

// Skips a union and returns the id of its field, or 0.
int thrift_union_choice(Thrift *thrift, ThriftType type);

// False at the end of the struct.
static inline bool thrift_next_field(Thrift *thrift, ThriftField *field) {
    if (UNLIKELY(thrift->at == thrift->end)) {
        thrift_fail(thrift);
        return false;
    }
    uint8_t header = *thrift->at++;
    field->type = header & 15;
    if (field->type == THRIFT_STOP) {
        return false;
    }
    field->id =
        (uint16_t)(header >> 4 ? field->id + (header >> 4) : thrift_integer(thrift, THRIFT_I16));
    return true;
}
