#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

Status buffer_grow(Buffer *buffer, size_t extra) {
    if (extra > SIZE_MAX / 2) {
        return STATUS_NO_MEMORY;
    }
    size_t capacity = MAX(buffer->length + extra + 1, MAX(buffer->capacity * 2, 128));
    char *data;
    if (buffer->length) {
        TRY_ALLOC(data = memory_resize(buffer->budget, buffer->data, capacity));
    } else {
        buffer_free(buffer);
        TRY_ALLOC(data = memory_alloc(buffer->budget, capacity));
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return STATUS_OK;
}

Status buffer_trim(Buffer *buffer) {
    char *data;
    TRY_ALLOC(data = memory_resize(buffer->budget, buffer->data, buffer->length + 1));
    buffer->data = data;
    buffer->capacity = buffer->length + 1;
    return STATUS_OK;
}

Status buffer_printf(Buffer *buffer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    size_t length = (size_t)vsnprintf(NULL, 0, format, args);
    va_end(args);
    TRY(buffer_reserve(buffer, length));
    va_start(args, format);
    vsnprintf(buffer->data + buffer->length, length + 1, format, args);
    va_end(args);
    buffer->length += length;
    return STATUS_OK;
}

void buffer_free(Buffer *buffer) {
    memory_free(buffer->data);
    *buffer = (Buffer){.budget = buffer->budget};
}
