// Snappy is a length and then elements, each of which appends literal bytes or repeats earlier
// output. An element starts with a tag byte, whose low two bits give its kind.
#include "common/snappy.h"

#include "common/varint.h"

enum {
    KIND_LITERAL,
    KIND_NEAR_COPY, // 11 bits of offset
    KIND_COPY,      // 16 bits
    KIND_FAR_COPY,  // 32 bits
    LONGEST_TAG_LITERAL = 60,
};

typedef struct {
    const uint8_t *in;
    const uint8_t *in_end;
    uint8_t *out_start;
    uint8_t *out;
    uint8_t *out_end;
} Cursor;

static size_t low_bytes(const uint8_t *bytes, size_t count) {
    return load_u32(bytes) & (((uint64_t)1 << 8 * count) - 1);
}

static bool decode_element(Cursor *cursor) {
    size_t tag = *cursor->in++;
    size_t kind = tag & 3;
    size_t length = (tag >> 2) + 1;
    size_t in_left = (size_t)(cursor->in_end - cursor->in);
    size_t out_left = (size_t)(cursor->out_end - cursor->out);
    if (kind == KIND_LITERAL) {
        size_t extra = length > LONGEST_TAG_LITERAL ? length - LONGEST_TAG_LITERAL : 0;
        length = extra ? low_bytes(cursor->in, extra) + 1 : length;
        if (extra + length > in_left || length > out_left) {
            return false;
        }
        memcpy(cursor->out, cursor->in + extra, length);
        cursor->in += extra + length;
    } else {
        size_t extra = kind == KIND_FAR_COPY ? 4 : kind;
        size_t offset = low_bytes(cursor->in, extra);
        if (kind == KIND_NEAR_COPY) {
            length = (tag >> 2 & 7) + 4;
            offset |= tag >> 5 << 8;
        }
        if (extra > in_left || length > out_left ||
            offset - 1 >= (size_t)(cursor->out - cursor->out_start)) {
            return false;
        }
        const uint8_t *from = cursor->out - offset;
        for (size_t i = 0; i < length; i++) {
            cursor->out[i] = from[i];
        }
        cursor->in += extra;
    }
    cursor->out += length;
    return true;
}

Status snappy_advance(Inflow *inflow, size_t size) {
    CodecOutput *output = &inflow->output;
    const uint8_t *in = (const uint8_t *)inflow->input.data;
    uint8_t *out = (uint8_t *)output->data;
    Cursor cursor = {in, in + inflow->input.length, out, out + output->size, inflow->state};
    if (!inflow->state) {
        uint64_t length;
        if (!varint_read(&cursor.in, cursor.in_end, &length) || length > output->capacity) {
            return STATUS_BAD_DATA;
        }
        inflow->state = cursor.out_end = out + length;
    }
    while (cursor.in < cursor.in_end && (size_t)(cursor.out - out) < size) {
        if (!decode_element(&cursor)) {
            return STATUS_BAD_DATA;
        }
    }
    inflow->input = str_slice(inflow->input, (size_t)(cursor.in - in), inflow->input.length);
    output->size = (size_t)(cursor.out - out);
    return inflow->input.length || cursor.out == cursor.out_end ? STATUS_OK : STATUS_BAD_DATA;
}
