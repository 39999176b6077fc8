// The table of codecs, and the ones that are a library call each.
#include "common/codec.h"

#include <brotli/decode.h>
#include <dlfcn.h>
#include <errno.h>
#include <libdeflate.h>
#include <limits.h>
#include <lz4.h>
#include <lz4frame.h>
#include <lzo/lzo1x.h>
#include <pthread.h>

#include "common/snappy.h"
#include "common/zstd_frame.h"

// Appends to the output. STATUS_BAD_DATA comes with no message.
typedef Status (*Decompress)(Str input, CodecOutput *output);

static size_t room_in(const CodecOutput *output) {
    return output->capacity - output->size;
}

// Of a call that started with errno at zero.
static Status library_failure(void) {
    return errno == ENOMEM ? STATUS_NO_MEMORY : STATUS_BAD_DATA;
}

static Status copy_plain(Str input, CodecOutput *output) {
    if (input.length > room_in(output)) {
        return STATUS_BAD_DATA;
    }
    memcpy(output->data + output->size, input.data, input.length);
    output->size += input.length;
    return STATUS_OK;
}

// The gzip, zlib and raw entry points of libdeflate have one shape.
static Status inflate_members(__typeof__(libdeflate_gzip_decompress_ex) *inflate, Str input,
                              CodecOutput *output) {
    struct libdeflate_decompressor *decompressor;
    TRY_ALLOC(decompressor = libdeflate_alloc_decompressor());
    bool intact = true;
    while (intact && input.length) {
        size_t taken = 0;
        size_t made = 0;
        intact = inflate(decompressor, input.data, input.length, output->data + output->size,
                         room_in(output), &taken, &made) == LIBDEFLATE_SUCCESS;
        input = str_slice(input, taken, input.length);
        output->size += made;
    }
    libdeflate_free_decompressor(decompressor);
    return intact ? STATUS_OK : STATUS_BAD_DATA;
}

static Status decompress_gzip(Str input, CodecOutput *output) {
    bool has_magic = str_starts_with(input, STR("\x1F\x8B"));
    return inflate_members(
        has_magic ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex, input, output);
}

static Status decompress_deflate(Str input, CodecOutput *output) {
    return inflate_members(libdeflate_deflate_decompress_ex, input, output);
}

static Status decompress_brotli(Str input, CodecOutput *output) {
    size_t made = room_in(output);
    errno = 0;
    if (BrotliDecoderDecompress(input.length, (const uint8_t *)input.data, &made,
                                (uint8_t *)output->data + output->size) !=
        BROTLI_DECODER_RESULT_SUCCESS) {
        return library_failure();
    }
    output->size += made;
    return STATUS_OK;
}

static Status decompress_lz4_block(Str input, CodecOutput *output) {
    int made =
        LZ4_decompress_safe(input.data, output->data + output->size,
                            (int)MIN(input.length, INT_MAX), (int)MIN(room_in(output), INT_MAX));
    if (made < 0) {
        return STATUS_BAD_DATA;
    }
    output->size += (size_t)made;
    return STATUS_OK;
}

static Status decompress_lz4_frame(Str input, CodecOutput *output) {
    LZ4F_dctx *context;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&context, LZ4F_VERSION))) {
        return STATUS_NO_MEMORY;
    }
    size_t unfinished = 0;
    errno = 0;
    while (!unfinished && input.length) {
        size_t taken = input.length;
        size_t made = room_in(output);
        unfinished =
            LZ4F_decompress(context, output->data + output->size, &made, input.data, &taken, NULL);
        input = str_slice(input, taken, input.length);
        output->size += made;
    }
    LZ4F_freeDecompressionContext(context);
    return unfinished ? library_failure() : STATUS_OK;
}

// liblzo2 is under the GPL, so no copy of it is linked in: it is loaded when a file needs it.
static __typeof__(lzo1x_decompress_safe) *lzo_decompress;

static void load_lzo(void) {
    void *library = dlopen("liblzo2.so.2", RTLD_NOW);
    if (library) {
        *(void **)&lzo_decompress = dlsym(library, "lzo1x_decompress_safe");
    }
}

static Status decompress_lzo(Str input, CodecOutput *output) {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_lzo);
    if (!lzo_decompress) {
        return STATUS_IO;
    }
    lzo_uint made = room_in(output);
    if (lzo_decompress((const uint8_t *)input.data, input.length,
                       (uint8_t *)output->data + output->size, &made, NULL) != LZO_E_OK) {
        return STATUS_BAD_DATA;
    }
    output->size += made;
    return STATUS_OK;
}

static bool take_big_endian(Str *input, size_t *value) {
    if (input->length < sizeof(uint32_t)) {
        return false;
    }
    *value = __builtin_bswap32(load_u32(input->data));
    *input = str_slice(*input, sizeof(uint32_t), input->length);
    return true;
}

// Each stretch is its decompressed size, then blocks behind their own sizes until that is reached.
static Status decompress_hadoop(Decompress decompress_block, Str input, CodecOutput *output) {
    while (input.length) {
        size_t size;
        if (!take_big_endian(&input, &size) || size > room_in(output)) {
            return STATUS_BAD_DATA;
        }
        CodecOutput stretch = {.data = output->data + output->size, .capacity = size};
        while (room_in(&stretch)) {
            if (!take_big_endian(&input, &size) || size > input.length) {
                return STATUS_BAD_DATA;
            }
            TRY(decompress_block(str_slice(input, 0, size), &stretch));
            input = str_slice(input, size, input.length);
        }
        output->size += stretch.size;
    }
    return STATUS_OK;
}

static Status decompress_lz4_hadoop(Str input, CodecOutput *output) {
    return decompress_hadoop(decompress_lz4_block, input, output);
}

static Status decompress_lzo_hadoop(Str input, CodecOutput *output) {
    return decompress_hadoop(decompress_lzo, input, output);
}

static const struct {
    const char *name;
    Decompress at_once;
    // Stops once the output has `size` bytes or the input is used up.
    Status (*advance)(Unpacker *unpacker, size_t size);
} codecs[CODEC_COUNT] = {
    [CODEC_NONE] = {"uncompressed", .at_once = copy_plain},
    [CODEC_SNAPPY] = {"snappy", .advance = snappy_advance},
    [CODEC_ZSTD] = {"zstd", .advance = zstd_advance},
    [CODEC_GZIP] = {"gzip", .at_once = decompress_gzip},
    [CODEC_DEFLATE] = {"deflate", .at_once = decompress_deflate},
    [CODEC_BROTLI] = {"brotli", .at_once = decompress_brotli},
    [CODEC_LZ4_BLOCK] = {"LZ4", .at_once = decompress_lz4_block},
    [CODEC_LZ4_FRAME] = {"LZ4", .at_once = decompress_lz4_frame},
    [CODEC_LZ4_HADOOP] = {"LZ4", .at_once = decompress_lz4_hadoop},
    [CODEC_LZO] = {"LZO", .at_once = decompress_lzo},
    [CODEC_LZO_HADOOP] = {"LZO", .at_once = decompress_lzo_hadoop},
};

static Status explain(Codec codec, Status status, Error *error) {
    switch (status) {
    case STATUS_BAD_DATA:
        return FAIL(error, status, "the %s data is damaged", codecs[codec].name);
    case STATUS_IO:
        return FAIL(error, status, "the library for %s is not installed", codecs[codec].name);
    default:
        return status;
    }
}

static Status advance(Unpacker *unpacker, size_t size) {
    if (codecs[unpacker->codec].advance) {
        return codecs[unpacker->codec].advance(unpacker, size);
    }
    Str input = unpacker->input;
    unpacker->input.length = 0;
    return codecs[unpacker->codec].at_once(input, &unpacker->output);
}

Status codec_decompress(Codec codec, Str input, CodecOutput *output, Error *error) {
    Unpacker unpacker = {codec, input, .output = {output->data, .capacity = output->capacity}};
    Status status = advance(&unpacker, SIZE_MAX);
    unpacker_close(&unpacker);
    output->size = unpacker.output.size;
    return explain(codec, status, error);
}

Status unpacker_advance(Unpacker *unpacker, size_t size, Error *error) {
    const CodecOutput *output = &unpacker->output;
    if (output->size >= MIN(size, output->capacity)) {
        return STATUS_OK;
    }
    // Whoever wants the last byte also learns whether the input ends as it should.
    Status status = advance(unpacker, size < output->capacity ? size : SIZE_MAX);
    if (!status && !room_in(output) && unpacker->input.length) {
        status = advance(unpacker, SIZE_MAX);
    }
    if (!status && !unpacker->input.length && room_in(output)) {
        status = STATUS_BAD_DATA;
    }
    return explain(unpacker->codec, status, error);
}

void unpacker_close(Unpacker *unpacker) {
    if (unpacker->codec == CODEC_ZSTD) {
        zstd_release(unpacker);
    }
}
