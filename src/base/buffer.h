// Growing bytes in counted memory, followed by MEMORY_PADDING.
#pragma once

#include "base/memory.h"
#include "base/status.h"
#include "base/str.h"

// `(Buffer){.budget = budget}` is an empty buffer.
typedef struct {
    Budget *budget;
    char *data;
    size_t length;
    size_t capacity;
} Buffer;

MUST_USE Status buffer_grow(Buffer *buffer, size_t extra);

// Makes room for `extra` bytes past the length. The data may move, and is never NULL afterwards.
MUST_USE static inline Status buffer_reserve(Buffer *buffer, size_t extra) {
    return LIKELY(extra < buffer->capacity - buffer->length) ? STATUS_OK
                                                             : buffer_grow(buffer, extra);
}

MUST_USE static inline Status buffer_append(Buffer *buffer, const void *bytes, size_t size) {
    TRY(buffer_reserve(buffer, size));
    if (size) {
        memcpy(buffer->data + buffer->length, bytes, size);
    }
    buffer->length += size;
    return STATUS_OK;
}

MUST_USE static inline Status buffer_append_str(Buffer *buffer, Str text) {
    return buffer_append(buffer, text.data, text.length);
}

// Gives back the room that is not in use.
MUST_USE Status buffer_trim(Buffer *buffer);

MUST_USE Status buffer_printf(Buffer *buffer, const char *format, ...) PRINTF_LIKE(2);

static inline Str buffer_str(const Buffer *buffer) {
    return buffer->data ? (Str){buffer->data, buffer->length} : STR_EMPTY;
}

// Leaves an empty buffer that can be used again.
void buffer_free(Buffer *buffer);
