// Our Snappy and Zstandard decoders, beside the libraries. The first byte chooses the codec.
#include <snappy-c.h>
#include <zstd.h>

#include "common/codec.h"
#include "sandbox.h"
#include "target.h"

enum { CAPACITY = 300 << 10 };

static bool library_decodes(Codec codec, Str input, CodecOutput *output) {
    if (codec == CODEC_SNAPPY) {
        output->size = output->capacity;
        return snappy_uncompress(input.data, input.length, output->data, &output->size) ==
               SNAPPY_OK;
    }
    output->size = ZSTD_decompress(output->data, output->capacity, input.data, input.length);
    return !ZSTD_isError(output->size);
}

// Into a block of just the size expected, as a Parquet page is read.
static void decode_in_steps(Unpacker unpacker, Str expected, size_t step) {
    Error error;
    unpacker.output =
        (CodecOutput){memory_alloc(unpacker.budget, expected.length), 0, expected.length};
    REQUIRE(unpacker.output.data);
    while (unpacker.output.size < expected.length) {
        size_t before = unpacker.output.size;
        REQUIRE(unpacker_advance(&unpacker, before + step, &error) == STATUS_OK);
        REQUIRE(unpacker.output.size >= MIN(before + step, expected.length));
        REQUIRE(str_equal((Str){unpacker.output.data + before, unpacker.output.size - before},
                          str_slice(expected, before, unpacker.output.size)));
    }
    unpacker_close(&unpacker);
    memory_free(unpacker.output.data);
}

static void decode_packed_anew(Str plain, Budget *budget) {
    static char packed[ZSTD_COMPRESSBOUND(CAPACITY) + MEMORY_PADDING];
    size_t size =
        ZSTD_compress(packed, sizeof packed - MEMORY_PADDING, plain.data, plain.length, 1);
    REQUIRE(!ZSTD_isError(size));
    decode_in_steps((Unpacker){CODEC_ZSTD, {packed, size}, .budget = budget}, plain, plain.length);
}

static void compare_decoders(UNUSED const Target *self, Str input) {
    static Budget *budget;
    static char ours[CAPACITY + MEMORY_PADDING], theirs[CAPACITY];
    REQUIRE(budget || (budget = budget_create(SIZE_MAX)));
    if (input.length < 2) {
        return;
    }
    Codec codec = input.data[0] & 1 ? CODEC_ZSTD : CODEC_SNAPPY;
    char *copy = memory_alloc(budget, input.length - 1);
    REQUIRE(copy);
    Str packed = {memcpy(copy, input.data + 1, input.length - 1), input.length - 1};
    CodecOutput actual = {ours, 0, CAPACITY}, expected = {theirs, 0, CAPACITY};
    Error error;
    bool accepted = codec_decompress(codec, packed, &actual, &error) == STATUS_OK;
    // libzstd 1.5.4 takes some damaged frames, which its later releases refuse too.
    if (accepted != library_decodes(codec, packed, &expected)) {
        REQUIRE(!accepted && codec == CODEC_ZSTD);
        decode_packed_anew((Str){theirs, expected.size}, budget);
    }
    if (accepted) {
        Str plain = {theirs, expected.size};
        REQUIRE(str_equal((Str){ours, actual.size}, plain));
        decode_in_steps((Unpacker){codec, packed, .budget = budget}, plain,
                        1 + choice_of(input) % 5000);
    }
    sandbox_note_outcome(accepted ? ESQLAKE_OK : ESQLAKE_BAD_DATA, &(EsqlakeError){.message = "?"});
    memory_free(copy);
}

const Target codec_targets[] = {{.name = "codecs", .run = compare_decoders}, {0}};
