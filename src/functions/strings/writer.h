// Builds strings of unforeseen length, one after another, in a call's arena.
#pragma once

#include "base/search.h"
#include "functions/function.h"

enum { MAX_STRING_BYTES = 256 << 20 };

typedef struct {
    Call *call;
    char *start; // of the string being written
    char *next;  // after text_reserve(), the caller may write here and move it on
    char *end;
    size_t chunk_size;
} TextWriter;

static inline TextWriter text_writer(Call *call) {
    return (TextWriter){.call = call};
}

// Fails the query when a string would outgrow MAX_STRING_BYTES.
MUST_USE Status text_grow(TextWriter *writer, size_t extra);

// Makes room for `extra` bytes, and COPY_STRIDE more that may be scribbled on.
MUST_USE static inline Status text_reserve(TextWriter *writer, size_t extra) {
    return LIKELY(extra < (size_t)(writer->end - writer->next)) ? STATUS_OK
                                                                : text_grow(writer, extra);
}

// The piece must be padded.
MUST_USE static inline Status text_append(TextWriter *writer, Str piece) {
    TRY(text_reserve(writer, piece.length));
    padded_copy(writer->next, piece.data, piece.length);
    writer->next += piece.length;
    return STATUS_OK;
}

// Ends the string and starts the next.
static inline Str text_finish(TextWriter *writer) {
    Str text =
        writer->start ? (Str){writer->start, (size_t)(writer->next - writer->start)} : STR_EMPTY;
    writer->start = writer->next;
    return text;
}
