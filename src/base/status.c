#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_set(Error *error, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    error->has_place = false;
}

void error_set_at(Error *error, Span place, const char *format, ...) {
    va_list args;
    va_start(args, format);
    vsnprintf(error->message, sizeof error->message, format, args);
    va_end(args);
    error->has_place = true;
    error->place = place;
}

void error_append(Error *error, const char *format, ...) {
    size_t length = strlen(error->message);
    va_list args;
    va_start(args, format);
    vsnprintf(error->message + length, sizeof error->message - length, format, args);
    va_end(args);
}

void error_add_prefix(Error *error, Status status, const char *format, ...) {
    if (status != STATUS_BAD_QUERY && status != STATUS_BAD_DATA && status != STATUS_IO &&
        status != STATUS_DENIED) {
        return;
    }
    // A long prefix must leave room for the cause.
    char prefix[sizeof error->message * 2 / 3];
    va_list args;
    va_start(args, format);
    vsnprintf(prefix, sizeof prefix - 2, format, args);
    va_end(args);

    size_t length = strlen(prefix);
    if (length && prefix[length - 1] != ' ') {
        prefix[length++] = ':';
        prefix[length++] = ' ';
    }
    size_t kept = strnlen(error->message, sizeof error->message - length - 1);
    memmove(error->message + length, error->message, kept);
    memcpy(error->message, prefix, length);
    error->message[length + kept] = '\0';
}
