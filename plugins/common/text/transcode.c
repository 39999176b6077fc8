// Turns other character sets into UTF-8, through iconv.
#include <errno.h>
#include <iconv.h>
#include <inttypes.h>

#include "common/text/inflow.h"

enum { LONGEST_MARK = 4, LONGEST_CHARACTER = 16, READ_SIZE = 64 << 10 };

typedef struct {
    Inflow inflow;
    iconv_t converter;
    const char *encoding;
    uint64_t offset;
} Transcoder;

static const struct {
    const char *encoding;
    const char *bytes;
    size_t length;
} marks[] = {
    {"UTF-8", "\xEF\xBB\xBF", 3}, {"UTF-32LE", "\xFF\xFE\0\0", 4}, {"UTF-32BE", "\0\0\xFE\xFF", 4},
    {"UTF-16LE", "\xFF\xFE", 2},  {"UTF-16BE", "\xFE\xFF", 2},
};

static Status transcode(Inflow *inflow, size_t wanted, Error *error) {
    Transcoder *self = (Transcoder *)inflow;
    if (inflow_available(inflow->below).length < LONGEST_CHARACTER) {
        TRY(inflow_fill(inflow->below, READ_SIZE, error));
    }
    Str input = inflow_available(inflow->below);
    size_t room = wanted + LONGEST_CHARACTER;
    TRY(buffer_reserve(&inflow->buffer, room));
    char *from = (char *)input.data;
    char *to = inflow->buffer.data + inflow->buffer.length;
    size_t left = input.length;
    // Without input, iconv gives up any character that it was holding back.
    inflow->ended = left == 0;
    bool stopped = iconv(self->converter, left ? &from : NULL, &left, &to, &room) == (size_t)-1;
    self->offset += input.length - left;
    if (stopped && (errno == EILSEQ || (errno == EINVAL && inflow->below->ended))) {
        return FAIL(error, STATUS_BAD_DATA, "byte %" PRIu64 " of the text is not valid %s",
                    self->offset + 1, self->encoding);
    }
    inflow_consume(inflow->below, input.length - left);
    inflow->buffer.length = (size_t)(to - inflow->buffer.data);
    return STATUS_OK;
}

static void release(Inflow *inflow) {
    iconv_close(((Transcoder *)inflow)->converter);
}

Status inflow_transcode(Inflow **inflow, const char *encoding, Error *error) {
    TRY(inflow_fill(*inflow, LONGEST_MARK, error));
    Str start = inflow_available(*inflow);
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        if (str_starts_with(start, (Str){marks[i].bytes, marks[i].length})) {
            inflow_consume(*inflow, marks[i].length);
            encoding = marks[i].encoding;
            break;
        }
    }
    if (!encoding && memchr(start.data, 0, MIN(start.length, (size_t)LONGEST_MARK))) {
        return FAIL(error, STATUS_BAD_DATA,
                    "the first bytes are not UTF-8 text; name the character set with the option "
                    "\"encoding\", such as \"UTF-16LE\"");
    }
    if (!encoding || str_is(str_from(encoding), "utf-8") || str_is(str_from(encoding), "utf8")) {
        return STATUS_OK;
    }
    TRY(inflow_push(inflow, sizeof(Transcoder)));
    Transcoder *self = (Transcoder *)*inflow;
    self->encoding = encoding;
    self->converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)self->converter == -1) {
        TRY_ALLOC(errno != ENOMEM);
        return FAIL(error, STATUS_BAD_QUERY, "unknown encoding [%s]", encoding);
    }
    self->inflow.produce = transcode;
    self->inflow.release = release;
    return STATUS_OK;
}
