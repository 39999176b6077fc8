#include "inflate.h"

#include <libdeflate.h>

enum {
    USUAL_RATIO = 12,
    GREATEST_RATIO = 1 << 15, // that any of the codecs reaches
    LARGEST_OUTPUT = 1 << 30,
};

// Python's Avro writers leave part of a zlib checksum after the stream, which the codec refuses.
static Status inflate_first_stream(Str input, CodecOutput *output) {
    struct libdeflate_decompressor *decompressor;
    TRY_ALLOC(decompressor = libdeflate_alloc_decompressor());
    enum libdeflate_result result = libdeflate_deflate_decompress(
        decompressor, input.data, input.length, output->data, output->capacity, &output->size);
    libdeflate_free_decompressor(decompressor);
    return result == LIBDEFLATE_SUCCESS ? STATUS_OK : STATUS_BAD_DATA;
}

// The codecs do not tell damage from lack of room, so both lead to a try with more.
Status inflate_whole(Codec codec, Str input, Buffer *output, Error *error) {
    size_t most = MIN(array_bytes(input.length, GREATEST_RATIO), LARGEST_OUTPUT);
    output->length = 0;
    for (size_t room = input.length * USUAL_RATIO;; room = output->capacity * 2) {
        TRY(buffer_reserve(output, MIN(room, most)));
        CodecOutput made = {.data = output->data, .capacity = output->capacity};
        Status status = codec == CODEC_DEFLATE ? inflate_first_stream(input, &made)
                                               : codec_decompress(codec, input, &made, error);
        if (status != STATUS_BAD_DATA) {
            output->length = made.size;
            return status;
        }
        if (output->capacity >= most) {
            return FAIL(error, STATUS_BAD_DATA, "compressed data is damaged, or exceeds 1 GB");
        }
    }
}
